/* The mappings around a faulting address, as they are at the fault. Part of signals.bpf.c. */
#pragma once

#include "bpf/lib/paths.h"
#include "bpf/lib/usage.h"

/* How far past the end of a mapping still counts as next to it. */
#define NEARBY_PAGES 16

/* A stack has at most a few guard mappings below it. */
#define GUARD_MAPPINGS 4

/* The usual stack_guard_gap. */
#define STACK_GAP (256 * PAGE_BYTES)

__noinline int send_faulted_file(__u64 address)
{
	struct vm_area_struct *vma = (void *)find_area(current_mm(), address);

	if (BPF_CORE_READ(vma, vm_file) && BPF_CORE_READ(vma, vm_start) <= address)
		send_file_mapping((__u64)vma, AREA_FAULTED);
	return 0;
}

__noinline __u64 area_just_below(__u64 mm, __u64 address)
{
	__u64 from = address > NEARBY_PAGES * PAGE_BYTES ? address - NEARBY_PAGES * PAGE_BYTES : 0, found = 0;

	for (int i = 0; i < NEARBY_PAGES; i++) {
		struct vm_area_struct *vma = (void *)find_area(mm, from);

		from = BPF_CORE_READ(vma, vm_end);
		if (!vma || from > address)
			break;
		found = (__u64)vma;
	}
	return found;
}

__noinline __u64 writable_area_from(__u64 mm, __u64 address)
{
	for (int i = 0; i <= GUARD_MAPPINGS; i++) {
		struct vm_area_struct *vma = (void *)find_area(mm, address);

		if (!vma || BPF_CORE_READ(vma, vm_flags) & VM_WRITE)
			return (__u64)vma;
		address = BPF_CORE_READ(vma, vm_end);
	}
	return 0;
}

static __always_inline void read_backing(struct surroundings *around, struct vm_area_struct *vma,
					 __u64 address)
{
	struct inode *inode = BPF_CORE_READ(vma, vm_file, f_inode);
	struct super_block *filesystem = BPF_CORE_READ(inode, i_sb);
	__u64 magic = BPF_CORE_READ(filesystem, s_magic);

	around->file_offset = BPF_CORE_READ(vma, vm_pgoff) * PAGE_BYTES + address - around->at.start;
	around->file_size = BPF_CORE_READ(inode, i_size);
	around->tmpfs_size = around->tmpfs_used = 0;
	around->tmpfs_lag = (__u64)config.cpus * config.counter_batch * PAGE_BYTES;
	around->backing = !inode		     ? BACKING_NONE
			  : magic == HUGETLBFS_MAGIC ? BACKING_HUGE_PAGES
						     : BACKING_DISK;
	if (magic == TMPFS_MAGIC && bpf_core_type_exists(struct shmem_sb_info)) {
		struct shmem_sb_info *tmpfs = BPF_CORE_READ(filesystem, s_fs_info);

		around->backing = BACKING_TMPFS;
		around->tmpfs_size = BPF_CORE_READ(tmpfs, max_blocks) * PAGE_BYTES;
		around->tmpfs_used = BPF_CORE_READ(tmpfs, used_blocks.count) * PAGE_BYTES;
	}
}

/* The checks of expand_downwards() and acct_stack_growth(), but for overcommit. */
static __always_inline void read_stack_limits(struct surroundings *around, __u64 address)
{
	struct task_struct *task = current_task();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct vm_area_struct *nearest = (void *)find_area((__u64)mm, address - STACK_GAP);

	around->in_stack_gap = BPF_CORE_READ(nearest, vm_start) < around->stack.start;

	__u64 growth = page_up(around->stack.start - address) / PAGE_BYTES;

	around->rlimit_stack = BPF_CORE_READ(signal, rlim[RLIMIT_STACK].rlim_cur);
	around->rlimit_memlock = BPF_CORE_READ(signal, rlim[RLIMIT_MEMLOCK].rlim_cur);
	around->at_rlimit_as = BPF_CORE_READ(mm, total_vm) + growth >
			       BPF_CORE_READ(signal, rlim[RLIMIT_AS].rlim_cur) / PAGE_BYTES;
	around->at_rlimit_memlock =
		around->stack.vm_flags & VM_LOCKED &&
		BPF_CORE_READ(mm, locked_vm) + growth > around->rlimit_memlock / PAGE_BYTES &&
		!has_capability(task, CAP_IPC_LOCK);
}

/* Not inlined, to spare the stack that a signal's frames need. */
static __noinline void read_surroundings(struct surroundings *around, __u64 address, __u64 sp)
{
	__u64 mm = current_mm();
	struct vm_area_struct *at = (void *)find_area(mm, address);

	read_area(at, &around->at);
	read_area((void *)area_just_below(mm, address), &around->below);
	read_area((void *)writable_area_from(mm, sp), &around->stack);
	read_backing(around, at, address);
	read_stack_limits(around, address);

	struct task_struct *task = current_task();

	around->heap_start = BPF_CORE_READ(task, mm, start_brk);
	around->program_start = BPF_CORE_READ(task, mm, start_code);
	around->thread_pointer = thread_pointer();
	around->signal_stack = BPF_CORE_READ(task, sas_ss_size) ? BPF_CORE_READ(task, sas_ss_sp) : 0;
	around->only_thread = BPF_CORE_READ(task, mm, mm_users.counter) == 1;
	around->only_forked = !!(BPF_CORE_READ(task, flags) & PF_FORKNOEXEC);

	__u64 last_word;

	bpf_probe_read_user(&last_word, sizeof(last_word), (void *)(around->below.end - sizeof(last_word)));
	around->filled_below = last_word != 0;
	around->known = true;
}
