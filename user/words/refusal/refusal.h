/* Words for the refusals that are not about the caller's own address space. limit.c has the rest. */
#pragma once

#include "user/words/parts.h"

#define OVERCOMMIT_STRICT 2

/* `limit` is the failure. `told` is that again, or the death that followed. */
struct refusal_words {
	void (*name_cause)(const struct finding *limit, struct words *words); /* adds to the summary */
	void (*advise)(const struct finding *limit, struct finding *told); /* the reading too */
	void (*add_rows)(struct sheet *sheet, const struct finding *limit); /* before the holders; or NULL */
};

extern const struct refusal_words task_limit_words, fork_copy_words, kernel_memory_words, program_words,
	segment_words, policy_words;

/* NULL for an ordinary one. */
static inline const struct refusal_words *refusal_words_of(const struct finding *limit)
{
	const struct call_request *request = &limit->limit.request;

	switch (limit->cause) {
	case CAUSE_POLICY:
		return &policy_words;
	case CAUSE_SHM_LIMIT:
		return &segment_words;
	case CAUSE_PIDS_LIMIT:
	case CAUSE_RLIMIT_NPROC:
		return &task_limit_words;
	case CAUSE_KERNEL_MEMORY:
		return &kernel_memory_words;
	default:
		/* A saved finding has no flags, but only such an exec has a file. */
		if (exec_was_fatal(request) || (request->call == CALL_EXECVE && limit->limit.file[0]))
			return &program_words;
		return request->call == CALL_FORK && limit->cause == CAUSE_OVERCOMMIT ? &fork_copy_words
										      : NULL;
	}
}

/* For overcommit, whatever the call. */
static inline void add_commit_row(struct sheet *sheet, const struct finding *limit)
{
	if (limit->limit.used)
		sheet_row(sheet, "Used", "%s of %s on the whole machine", BYTES(limit->limit.used),
			  BYTES(limit->limit.limit));
	else
		sheet_row(sheet, "Limit", "%s of RAM and swap", BYTES(limit->limit.limit));
}

static inline bool is_setting(const struct finding *limit, const char *name)
{
	return strcmp(limit->limit.setting.name, name) == 0;
}
