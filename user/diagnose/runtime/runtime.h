/* What a runtime, or a program's last message, says of its memory. */
#pragma once

#include "user/model/process.h"

/*
 * Fills in `words` if the output ends with a known message that suits the way in which the process ended.
 * Takes any bytes. `words->stack` may have been copied as the message began, and is otherwise read from it.
 */
bool read_last_words(const struct output_event *output, enum runtime runtime, bool uses_gpu,
		     struct last_words *words);

/* The frames that Java or Node printed in these lines. NULL if there are none. */
struct stack *read_printed_stack(char *const *lines, size_t count, enum runtime runtime);

static inline enum cause cause_of_pool(enum runtime_pool pool)
{
	static const enum cause causes[POOLS + 1] = {CAUSE_HEAP, CAUSE_DIRECT_MEMORY, CAUSE_METASPACE,
						     CAUSE_STACK, CAUSE_UNKNOWN};

	return causes[pool];
}

/* False if the refusal names no pool, and more than one has a limit. */
bool diagnose_runtime_limit(const struct process *process, const struct runtime_refusal *refusal,
			    struct finding *finding);

/* Takes in the latest reading. Returns whether that has brought the heap near its limit, and then says so. */
bool diagnose_runtime_heap(struct runtime_use *use, unsigned warn_percent, struct finding *finding);

/* The setting that lets its heap fill a cgroup with that limit; all zero if none does. */
struct runtime_setting heap_setting_against(const struct process *process, uint64_t limit, uint64_t resident);
