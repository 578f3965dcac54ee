/* The counters and limits that the kernel's own checks compare. */
#pragma once

#include "bpf/lib/common.h"

/* Under a quarter of the way to a warning. In pages or mappings, so that even no limit leaves room to
 * multiply. */
static __always_inline bool is_far_from_limit(__u64 used, __u64 allowed)
{
	return used * 400 < allowed * config.warn_percent;
}

/*
 * Five-level paging makes task_size far larger, but only for a program that asks by a high hint. Whether it
 * has is looked up only once it has mapped enough for that to matter. `mm` 0 is the running process's.
 */
static __always_inline __u64 usable_addresses(__u64 mm, __u64 size, __u64 pages)
{
	if (size <= DEFAULT_ADDRESS_SPACE)
		return size;
	return !is_far_from_limit(pages, DEFAULT_ADDRESS_SPACE / PAGE_BYTES) &&
			       find_area(mm ?: current_mm(), DEFAULT_ADDRESS_SPACE)
		       ? size
		       : DEFAULT_ADDRESS_SPACE;
}

/* With a soft limit of 0, as Valgrind sets to stop brk, the kernel holds mappings to the hard one. */
static __always_inline __u64 data_limit(__u64 soft, __u64 hard)
{
	return soft ?: hard;
}

static __always_inline __u64 total_resident_bytes(struct mm_struct *mm)
{
	return resident_bytes(mm, MM_ANONPAGES) + resident_bytes(mm, MM_FILEPAGES) +
	       resident_bytes(mm, MM_SHMEMPAGES);
}

static __always_inline __u64 own_bytes(struct mm_struct *mm)
{
	return resident_bytes(mm, MM_ANONPAGES) + resident_bytes(mm, MM_SHMEMPAGES);
}

static __always_inline void read_usage(struct task_struct *task, struct usage *usage)
{
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	usage->virtual = BPF_CORE_READ(mm, total_vm) * PAGE_BYTES;
	usage->data = BPF_CORE_READ(mm, data_vm) * PAGE_BYTES;
	usage->locked = BPF_CORE_READ(mm, locked_vm) * PAGE_BYTES;
	usage->resident = total_resident_bytes(mm);
	usage->address_space =
		usable_addresses((__u64)mm, BPF_CORE_READ(mm, task_size), usage->virtual / PAGE_BYTES);
	usage->rlimit_as = BPF_CORE_READ(signal, rlim[RLIMIT_AS].rlim_cur);
	usage->rlimit_data = data_limit(BPF_CORE_READ(signal, rlim[RLIMIT_DATA].rlim_cur),
					BPF_CORE_READ(signal, rlim[RLIMIT_DATA].rlim_max));
	usage->rlimit_memlock = BPF_CORE_READ(signal, rlim[RLIMIT_MEMLOCK].rlim_cur);
	usage->mappings = BPF_CORE_READ(mm, map_count);
	usage->max_mappings = max_map_count;
}

/* These change when the process is moved or renamed. */
static __always_inline __u64 cgroup_stamp(struct task_struct *task)
{
	return mix((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), (__u64)memory_css(task));
}

static __always_inline __u64 name_stamp(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	__u64 name = field_address(leader, struct task_struct, comm);

	return mix(read_word(name), read_word(name + 8));
}
