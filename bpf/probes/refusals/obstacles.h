/* Copies what the kernel consults beyond the caller's address space. Part of failures.bpf.c. */
#pragma once

#include "bpf/lib/paths.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/refusals/trouble.h"

#define MAX_NAMESPACE_DEPTH 8

/* "max" in pids.max is stored as more than any machine can have. */
#define MOST_PIDS (4 << 20)

/* Set in a pid namespace's count until its init dies. */
#define PIDNS_ADDING (1U << 31)

/* cgroups.bpf.c */
extern __u64 tightest_cgroup(__u64 task);

/* Without a branch, as the verifier would follow both ways in each turn of a loop. */
__noinline __u64 room_in(__u64 used, __u64 limit)
{
	return limit > used ? limit - used : 0;
}

/* Of several levels that are alike, the first stays. Returns whether this one was taken. */
static __always_inline bool keep_tighter(struct quota *quota, __u64 used, __u64 limit)
{
	if (room_in(used, limit) >= room_in(quota->used, quota->limit))
		return false;
	*quota = (struct quota){used, limit};
	return true;
}

/* A user's threads count in each user namespace, up to the initial one. */
static __noinline void read_user_quota(struct quota *quota, bool forks)
{
	struct task_struct *task = current_task();
	const struct cred *cred = BPF_CORE_READ(task, cred);
	__u64 limit = BPF_CORE_READ(task, signal, rlim[RLIMIT_NPROC].rlim_cur);

	if (!BPF_CORE_READ(cred, uid.val) ||
	    (forks && (has_capability(task, CAP_SYS_RESOURCE) || has_capability(task, CAP_SYS_ADMIN))))
		return;
	if (!counts_tasks_by_namespace()) {
		*quota = (struct quota){BPF_CORE_READ(cred, user, processes.counter), limit};
		return;
	}

	struct ucounts *counts = BPF_CORE_READ(cred, ucounts);
	__u64 index = index_of_task_count();

	for (int i = 0; i < MAX_NAMESPACE_DEPTH && counts; i++) {
		keep_tighter(quota, tasks_counted(counts, index), limit);
		limit = tasks_allowed(BPF_CORE_READ(counts, ns), index);
		counts = BPF_CORE_READ(counts, ns, ucounts);
	}
}

static __noinline void read_pid_quotas(struct task_quotas *quotas)
{
	struct task_struct *task = current_task();
	struct pid_namespace *space = BPF_CORE_READ(task, nsproxy, pid_ns_for_children);

	quotas->init_has_died = !(BPF_CORE_READ(space, pid_allocated) & PIDNS_ADDING);
	for (int i = 0; i < MAX_NAMESPACE_DEPTH && space && bpf_core_field_exists(space->pid_max); i++) {
		keep_tighter(&quotas->pids, BPF_CORE_READ(space, pid_allocated) & ~PIDNS_ADDING,
			     BPF_CORE_READ(space, pid_max));
		space = BPF_CORE_READ(space, parent);
	}
	/* The kernel's own count of threads has no type to find it by, but each has a pid in the first
	 * namespace. */
	quotas->machine.used = BPF_CORE_READ(task, thread_pid, numbers[0].ns, pid_allocated) & ~PIDNS_ADDING;
}

/* The pids cgroup with the least room, v1 or v2, or 0 if none has a limit. */
__noinline __u64 tightest_pids_cgroup(void)
{
	struct pids_cgroup *at = (void *)pids_css(current_task()), *tightest = NULL;
	__u64 least = UNLIMITED;

	for (int i = 0; i < MAX_CGROUP_DEPTH && at; i++) {
		__u64 limit = BPF_CORE_READ(at, limit.counter);
		__u64 room = room_in(BPF_CORE_READ(at, counter.counter), limit);

		if (limit <= MOST_PIDS && room < least) {
			least = room;
			tightest = at;
		}
		at = (void *)BPF_CORE_READ(at, css.parent);
	}
	return (__u64)tightest;
}

/* Returns the cgroup that the failure may be about. */
static __noinline struct cgroup *read_cgroup_quota(struct obstacles *obstacles, __u32 error)
{
	struct mem_cgroup *memory = error == ENOMEM ? (void *)tightest_cgroup((__u64)current_task()) : NULL;
	struct pids_cgroup *pids = error == EAGAIN ? (void *)tightest_pids_cgroup() : NULL;

	if (memory) {
		obstacles->cgroup_memory_limit = BPF_CORE_READ(memory, memory.max) * PAGE_BYTES;
		return BPF_CORE_READ(memory, css.cgroup);
	}
	if (!pids || !has_pids_cgroups())
		return NULL;
	obstacles->tasks.cgroup =
		(struct quota){BPF_CORE_READ(pids, counter.counter), BPF_CORE_READ(pids, limit.counter)};
	return BPF_CORE_READ(pids, css.cgroup);
}

static __noinline void read_segment_quotas(struct segment_quotas *quotas)
{
	struct task_struct *task = current_task();
	struct ipc_namespace *space = BPF_CORE_READ(task, nsproxy, ipc_ns);
	__u64 pages = BPF_CORE_READ(space, shm_ctlall);

	quotas->largest = BPF_CORE_READ(space, shm_ctlmax);
	quotas->bytes = (struct quota){BPF_CORE_READ(space, shm_tot) * PAGE_BYTES,
				       pages < UNLIMITED / PAGE_BYTES ? pages * PAGE_BYTES : UNLIMITED};
	quotas->count =
		(struct quota){BPF_CORE_READ(segments_of(space), in_use), BPF_CORE_READ(space, shm_ctlmni)};
}

/* The one that was to be run, or that a policy may have kept from being mapped. */
static __noinline struct file *file_at_issue(const struct call_request *request)
{
	struct mm_struct *mm = (void *)current_mm();

	if (exec_was_fatal(request))
		return BPF_CORE_READ(mm, end_code) ? NULL : BPF_CORE_READ(mm, exe_file);
	if (!is_forbidden(request) || request->call >= CALL_COUNT || request->call == CALL_SHMAT)
		return NULL;
	if (request->call == CALL_MMAP)
		return request->flags & MAP_ANONYMOUS ? NULL : file_of_descriptor(request->fd);

	struct vm_area_struct *vma = (void *)find_area((__u64)mm, request->address);

	return BPF_CORE_READ(vma, vm_file);
}

static __noinline void read_file(struct wire_failure *record, struct file *file)
{
	struct path *path = visible_path(file);
	struct inode *inode = BPF_CORE_READ(path, dentry, d_inode);
	bool noexec = BPF_CORE_READ(path, mnt, mnt_flags) & MNT_NOEXEC ||
		      BPF_CORE_READ(path, mnt, mnt_sb, s_iflags) & SB_I_NOEXEC;

	record->obstacles.file.device = BPF_CORE_READ(inode, i_sb, s_dev);
	record->obstacles.file.inode = BPF_CORE_READ(inode, i_ino);
	record->obstacles.file.size = BPF_CORE_READ(inode, i_size);
	record->obstacles.file_traits =
		((BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG ? FILE_REGULAR : 0) |
		(BPF_CORE_READ(file, f_mode) & FMODE_READ ? FILE_READABLE : 0) |
		(BPF_CORE_READ(file, f_mode) & FMODE_WRITE ? FILE_WRITABLE : 0) |
		(noexec ? FILE_ON_NOEXEC : 0);
	read_visible_path(path, &record->path);
}

static __noinline void read_task_quotas(struct wire_failure *record)
{
	struct task_quotas *quotas = &record->obstacles.tasks;
	struct task_struct *task = current_task();

	quotas->user.limit = quotas->machine.limit = quotas->pids.limit = quotas->cgroup.limit = UNLIMITED;
	quotas->uid = BPF_CORE_READ(task, cred, uid.val);
	read_user_quota(&quotas->user, record->request.call == CALL_FORK);
	read_pid_quotas(quotas);
	read_cgroup_path(read_cgroup_quota(&record->obstacles, record->request.error), &record->path);
}

static __noinline void read_obstacles(struct wire_failure *record, enum filtering filtering)
{
	struct obstacles *obstacles = &record->obstacles;
	struct task_struct *task = current_task();
	struct file *file = file_at_issue(&record->request);

	__builtin_memset(obstacles, 0, sizeof(*obstacles));
	path_begin(&record->path);
	obstacles->filtering = has_seccomp_filter(task) ? filtering : FILTER_NOT_INVOLVED;
	obstacles->denies_write_execute = denies_write_execute(BPF_CORE_READ(task, mm));
	obstacles->forbids_brk = !BPF_CORE_READ(task, signal, rlim[RLIMIT_DATA].rlim_cur);
	if (file)
		read_file(record, file);
	else if (record->request.call == CALL_SHMGET)
		read_segment_quotas(&obstacles->segments);
	else if (record->request.call >= CALL_COUNT)
		read_task_quotas(record);
}
