/* Every difference between supported kernels, each behind a small accessor. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/wire/records.h"

#define field_address(base, type, field) ((__u64)(base) + bpf_core_field_offset(((type *)0)->field))

static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	/* A failed read leaves zero. */
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* A global function takes no pointers. The verifier forgets that a value is one once it has been negated. */
static __always_inline __u64 plain_number(__u64 pointer)
{
	asm volatile("%0 = -%0; %0 = -%0" : "+r"(pointer));
	return pointer;
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/*
 * Fields of the running task, for the paths that every call takes. Since 5.11 they are plain loads,
 * where each probe read is a helper call. The verifier drops the branch that is not taken.
 */
#define has_typed_current() bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf)
#define typed_current() (has_typed_current() ? bpf_get_current_task_btf() : current_task())

/* For what typed_current() returns, and pointers read from that in the same way. */
#define TYPED(pointer, field) (has_typed_current() ? (pointer)->field : BPF_CORE_READ(pointer, field))

#define CURRENT_OWN(field)                                                                                   \
	({                                                                                                   \
		struct task_struct *self = typed_current();                                                  \
		TYPED(self, field);                                                                          \
	})

static __always_inline __u64 current_mm(void)
{
	struct task_struct *task = current_task();

	return (__u64)BPF_CORE_READ(task, mm);
}

/* The helper takes as long as the rest of a record. The kernel keeps the last byte zero. */
static __always_inline void read_current_name(char name[COMM_SIZE])
{
	if (!has_typed_current()) {
		bpf_get_current_comm(name, COMM_SIZE);
		return;
	}

	const __u64 *words = (const __u64 *)bpf_get_current_task_btf()->comm;

	((__u64 *)name)[0] = words[0];
	((__u64 *)name)[1] = words[1];
}

/* Mappings moved from a red-black tree to a maple tree in 6.1. */
static __always_inline bool has_maple_tree(void)
{
	return bpf_core_field_exists(((struct mm_struct *)0)->mm_mt);
}

/* The counters became per-CPU in 6.2; their shared part can lag a little, and dip below zero. */
static __always_inline bool has_per_cpu_rss(void)
{
	return !bpf_core_type_exists(struct mm_rss_stat);
}

static __always_inline __u64 resident_bytes(struct mm_struct *mm, int member)
{
	__s64 pages;

	if (!has_per_cpu_rss()) {
		pages = read_word(field_address(mm, struct mm_struct___atomic_rss, rss_stat) + member * 8ULL);
	} else {
		__u64 counter = field_address(mm, struct mm_struct, rss_stat) +
				(__u64)member * bpf_core_type_size(struct percpu_counter);

		pages = BPF_CORE_READ((struct percpu_counter *)counter, count);
	}
	return pages > 0 ? pages * PAGE_BYTES : 0;
}

static __always_inline struct mount *mount_of(struct vfsmount *mnt)
{
	return (struct mount *)((__u64)mnt - field_address(0, struct mount, mnt));
}

/*
 * The path by which the process knows a mapped file. Since 6.7 a file on overlayfs is mapped
 * through an internal mount of the layer below, and its visible path is kept beside it.
 */
static __always_inline struct path *visible_path(struct file *file)
{
	struct path *own = (struct path *)field_address(file, struct file, f_path);

	if (bpf_core_field_exists(((struct backing_file *)0)->user_path)) {
		struct path *outer = (struct path *)field_address(file, struct backing_file, user_path);
		struct mount *mount = mount_of(BPF_CORE_READ(own, mnt));

		if ((long)BPF_CORE_READ(mount, mnt_ns) == -EINVAL &&
		    BPF_CORE_READ(outer, dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC)
			return outer;
	}
	return own;
}

/* The type of cap_effective changed in 6.3; the place of the low bits did not. */
static __always_inline bool has_capability(struct task_struct *task, int capability)
{
	const struct cred *cred = BPF_CORE_READ(task, cred);
	__u64 effective = read_word(field_address(cred, struct cred___capabilities, cap_effective));

	return effective >> capability & 1 && BPF_CORE_READ(cred, user_ns, level) == 0;
}

/* The controller's number depends on the configuration. NULL without CONFIG_MEMCG. */
static __always_inline struct cgroup_subsys_state *memory_css(struct task_struct *task)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return NULL;
	return (void *)read_word(field_address(BPF_CORE_READ(task, cgroups), struct css_set, subsys) +
				 8 * bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
}

/* The first eight bytes of its name. Without CONFIG_MODULES the type is empty. */
static __always_inline __u64 module_name_start(struct module *module)
{
	if (!bpf_core_field_exists(module->name) || !module)
		return 0;
	return read_word(field_address(module, struct module, name));
}

static __always_inline bool has_pids_cgroups(void)
{
	return bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id);
}

static __always_inline struct cgroup_subsys_state *pids_css(struct task_struct *task)
{
	if (!has_pids_cgroups())
		return NULL;
	return (void *)read_word(field_address(BPF_CORE_READ(task, cgroups), struct css_set, subsys) +
				 8 * bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id));
}

/* RLIMIT_NPROC is counted for each user namespace since 5.14, and in arrays of its own since 6.0. */
static __always_inline bool counts_tasks_by_namespace(void)
{
	return bpf_core_field_exists(((struct cred *)0)->ucounts);
}

static __always_inline __u64 tasks_counted(struct ucounts *counts, __u64 index)
{
	return read_word(8 * index + (bpf_core_field_exists(counts->rlimit)
					      ? field_address(counts, struct ucounts, rlimit)
					      : field_address(counts, struct ucounts, ucount)));
}

static __always_inline __u64 tasks_allowed(struct user_namespace *space, __u64 index)
{
	return read_word(8 * index + (bpf_core_field_exists(space->rlimit_max)
					      ? field_address(space, struct user_namespace, rlimit_max)
					      : field_address(space, struct user_namespace, ucount_max)));
}

/* For those two. Call it outside any loop, or the compiler moves the look-up ahead of its guard. */
static __always_inline __u64 index_of_task_count(void)
{
	if (bpf_core_enum_value_exists(enum ucount_type, UCOUNT_RLIMIT_NPROC))
		return bpf_core_enum_value(enum ucount_type, UCOUNT_RLIMIT_NPROC);
	return 0;
}

/* The flag came in 6.3, on a bit that was unused. The word became a bitmap in 6.18. */
static __always_inline bool denies_write_execute(struct mm_struct *mm)
{
	__u64 flags = bpf_core_field_exists(((struct mm_struct___bitmap *)0)->flags)
			      ? field_address(mm, struct mm_struct___bitmap, flags)
			      : field_address(mm, struct mm_struct___word, flags);

	return read_word(flags) >> MMF_HAS_MDWE & 1;
}

/* Without CONFIG_SECCOMP the type is empty. */
static __always_inline bool has_seccomp_filter(struct task_struct *task)
{
	return bpf_core_field_exists(task->seccomp.mode) &&
	       BPF_CORE_READ(task, seccomp.mode) == SECCOMP_MODE_FILTER;
}

/* For the running thread itself, as are those that the kernel forces on it. */
static __always_inline bool signal_is_pending(int number)
{
	struct task_struct *task = current_task();

	return BPF_CORE_READ(task, pending.signal.sig[0]) >> (number - 1) & 1;
}

static __always_inline struct ipc_ids *segments_of(struct ipc_namespace *space)
{
	return (void *)(field_address(space, struct ipc_namespace, ids) +
			IPC_SHM_IDS * (__u64)bpf_core_type_size(struct ipc_ids));
}
