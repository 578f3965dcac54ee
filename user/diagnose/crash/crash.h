/* Why a process died, and which failed call or GPU fault led there. */
#pragma once

#include "user/diagnose/crash/suspect.h"

static inline enum access access_of_error_code(uint64_t code)
{
	return code & PAGE_FAULT_EXECUTE ? ACCESS_EXECUTE
	       : code & PAGE_FAULT_WRITE ? ACCESS_WRITE
					 : ACCESS_READ;
}

/*
 * Returns false for an ending that is no crash. The faults' stacks must have been unwound.
 * `gpu_error` is a recent one that concerns the process, or NULL.
 */
bool diagnose_crash(const struct process *process, const struct exit_event *exit, struct fold *gpu_error,
		    struct finding *finding);

/*
 * The same for a death by another process's signal. Any other ending leaves the finding untouched.
 * `processes` is the table of all that are traced.
 */
bool diagnose_killed(const struct process *process, const struct exit_event *exit, struct process *processes,
		     struct finding *finding);

/* What would be said, were the process to die of that signal. */
void diagnose_kill(const struct process *process, const struct kill_event *kill, struct process *processes,
		   struct finding *finding);

/* Whether memory had a hand in it, without which a machine-wide trace keeps quiet. */
bool crash_is_about_memory(const struct finding *finding);
bool killed_is_about_memory(const struct process *process, const struct finding *finding);

/* The best that can be said of a crash from its line in the kernel log. */
void diagnose_logged_crash(const struct crash_line *line, struct finding *finding);

/* Why the processor refused an address other than NULL or MAP_FAILED. The cause may stay unknown. */
void diagnose_bad_access(const struct fault *fault, const struct space *space, struct finding *finding);

/* Whether a sanitizer has reserved its fixed range over the program itself, which nothing survives. */
bool is_under_sanitizers_range(const struct signal_event *signal);

/* Returns whether it is one. Any other fault leaves the finding untouched. */
bool diagnose_stack_overflow(const struct fault *fault, struct finding *finding);

/* Whether the main thread's stack was kept from growing by something that the fault does not show. */
bool stack_was_refused(const struct signal_event *signal);

/* Every program's loader maps and releases its cache, and no pointer into it survives. */
static inline bool has_release(const struct fault *fault)
{
	return fault->released.end && strcmp(fault->released.made_by->name, "ld.so.cache") != 0;
}

/* Which of a thread's faults began its end. */
struct burst {
	const struct fault *first; /* NULL if the final signal was not seen */
	bool doubtful; /* some link rests on circumstances, not on a stack */
};

/* `status` is as wait(2) gives it. The faults' stacks must have been unwound. */
struct burst burst_ending_in(const struct process *process, int status);
