/* The quick test of whether a process is anywhere near a limit. limits.bpf.c takes it from there. */
#pragma once

#include "bpf/lib/usage.h"

/* In pages or mappings. It is given either `task`, or the `regs` of the running one; the other is a constant
 * 0. */
static __always_inline void check_limit(struct process *process, __u64 task, __u64 regs, enum own_limit limit,
					__u64 used, __u64 allowed)
{
	/* Far from a limit, which is nearly always, this is all that a call costs. */
	if (is_far_from_limit(used, allowed) && !process->watches[limit].level)
		return;

	__u32 level = is_far_from_limit(used, allowed) ? 0 : level_from(used, allowed);

	if (__builtin_constant_p(regs))
		watch_limit_of(task, limit, level, allowed);
	else
		watch_own_limit(regs, limit, level, allowed);
}

static __always_inline __u64 without_trial(const struct process *process, __u64 pages)
{
	return pages > process->trial_pages ? pages - process->trial_pages : pages;
}

/* Runs after each call, and keeps the peaks as well. */
static __always_inline void check_own_limits(struct process *process, __u64 regs)
{
	struct task_struct *task = typed_current();
	struct mm_struct *mm = TYPED(task, mm);
	struct signal_struct *signal = TYPED(task, signal);
	__u64 pages = TYPED(mm, total_vm);
	__u32 mappings = TYPED(mm, map_count);

	note_peak_virtual(process, pages * PAGE_BYTES);
	if (mappings > process->totals.peak_mappings)
		process->totals.peak_mappings = mappings;
	pages = without_trial(process, pages);
	check_limit(process, 0, regs, LIMIT_ADDRESS_SPACE, pages,
		    usable_addresses(0, TYPED(mm, task_size), pages) / PAGE_BYTES);
	check_limit(process, 0, regs, LIMIT_MAP_COUNT, mappings, max_map_count);
	check_limit(process, 0, regs, LIMIT_RLIMIT_AS, pages,
		    TYPED(signal, rlim[RLIMIT_AS].rlim_cur) / PAGE_BYTES);
	check_limit(process, 0, regs, LIMIT_RLIMIT_DATA, TYPED(mm, data_vm),
		    data_limit(TYPED(signal, rlim[RLIMIT_DATA].rlim_cur),
			       TYPED(signal, rlim[RLIMIT_DATA].rlim_max)) /
			    PAGE_BYTES);
}

/* For a process that may make no further call, or whose limit another has lowered. */
static __always_inline void check_limits_of(struct process *process, __u64 task, const struct usage *usage)
{
	__u64 pages = without_trial(process, usage->virtual / PAGE_BYTES);

	note_peak_virtual(process, usage->virtual);
	check_limit(process, task, 0, LIMIT_ADDRESS_SPACE, pages, usage->address_space / PAGE_BYTES);
	check_limit(process, task, 0, LIMIT_MAP_COUNT, usage->mappings, usage->max_mappings);
	check_limit(process, task, 0, LIMIT_RLIMIT_AS, pages, usage->rlimit_as / PAGE_BYTES);
	check_limit(process, task, 0, LIMIT_RLIMIT_DATA, usage->data / PAGE_BYTES,
		    usage->rlimit_data / PAGE_BYTES);
}
