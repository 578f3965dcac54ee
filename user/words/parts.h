/* What the files of this folder share. */
#pragma once

#include "user/words/heap.h"
#include "user/words/stacks.h"

struct kind_words {
	/* `words` are the finding's own. Leaves in `summary` what follows the name of the process, and a
	 * space after each sentence of `reading`. */
	void (*describe)(struct finding *finding, struct words *words);
	void (*add_rows)(struct sheet *sheet, const struct finding *finding, bool foretold);
};

extern const struct kind_words limit_words, crash_words, oom_kill_words, killed_words, thrashing_words,
	gpu_words, runtime_limit_words, logged_refusal_words, logged_kill_words, machine_words;

/* `limit` is a finding of its own, or the failure behind a crash. */
void describe_limit_cause(const struct finding *limit, struct words *words);
bool has_corrupt_size(const struct finding *limit);
/* `told` is that finding, or the crash. */
void describe_limit_advice(const struct finding *limit, struct finding *told);
void add_limit_rows(struct sheet *sheet, const struct finding *limit, const struct finding *death,
		    bool foretold);

void advise_using_less(struct finding *finding, const char *otherwise);
void add_memory_rows(struct sheet *sheet, const struct finding *finding);
void describe_time_left(const struct limit_evidence *evidence, struct words *words);
void describe_filling_cgroup(struct finding *finding, struct words *words);
void add_filling_cgroup_rows(struct sheet *sheet, const struct finding *finding);
void describe_runtime_limit(const struct finding *limit, struct words *words);
void add_runtime_limit_rows(struct sheet *sheet, const struct finding *limit, const struct finding *told);
void describe_filling_heap(struct finding *finding, struct words *words);
void add_filling_heap_rows(struct sheet *sheet, const struct finding *finding);
/* Goes on from a summary that ends with a cgroup's `limit`. False if the setting is empty. */
bool describe_oversized_heap(const struct runtime_setting *setting, uint64_t limit, struct words *words);

/* If its keepers or its freed memory settle the matter, ends the summary with that, and gives the advice.
 * `otherwise` may be NULL. */
bool advise_on_keeper(struct finding *finding, const char *otherwise);

void describe_logged_crash(struct finding *finding, struct words *words);
void describe_command(struct finding *finding, struct words *words);
void describe_bad_access(struct finding *finding, struct words *words);
void describe_stack_overflow(const struct finding *finding, struct words *words);
void describe_gpu_behind_death(struct finding *finding, struct words *words);
void describe_full_card(const struct finding *refusal, const struct finding *told, struct words *words);
void advise_on_full_card(const struct finding *refusal, struct finding *told);
/* Returns whether it listed any holder. */
bool add_full_card_rows(struct sheet *sheet, const struct finding *told);
void summary_sheet(struct sheet *sheet, const struct finding *finding, bool death_told);

/* The function behind that call, as advice names it. `origin` may be NULL. */
struct backtrace_text caller_of(const struct origin *origin, const char *otherwise);

/* "write", "read", "jump" or "access". */
const char *access_noun(enum access access);

/* Whether a log names no process or thread for it. */
static inline bool names_nobody(const struct finding *finding)
{
	const struct identity *process = &finding->process;

	return finding_is_from_log(finding) && !process->pid && !process->tid && !process->comm[0] &&
	       !process->thread[0];
}

/* Whether its summary stands without the name of a process. */
static inline bool is_impersonal(const struct finding *finding)
{
	if (finding->kind == KIND_GPU_FAULT || finding->kind == KIND_GPU_ERROR)
		return !finding->process.host_pid || finding->gpu.bystander;
	return finding->kind == KIND_OOM_KILL ? !finding->process.host_pid : names_nobody(finding);
}

#define DOMINANT_PERCENT 40

/* The site that holds most of what ran out and can be named, if one stands out. */
static inline const struct site *dominant_site(const struct sites *sites)
{
	const struct site *top = sites->site;

	return sites->count && top->stack &&
			       percent(site_amount(sites, top), sites_total(sites)) >= DOMINANT_PERCENT
		       ? top
		       : NULL;
}

/* Advice must not name the code of a runtime or of the system, which nobody can change. `site` may be NULL.
 */
static inline bool site_can_be_changed(const struct site *site)
{
	return site &&
	       backtrace_owner(site->stack, backtrace_culprit(site->stack, site->depth)) >= OWNER_PACKAGE;
}

#define SITE_NAME(site)                                                                                      \
	(backtrace_advised_name((site)->stack, backtrace_culprit((site)->stack, (site)->depth)).text)
