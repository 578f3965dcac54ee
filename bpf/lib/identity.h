/* Who a task is, in each pid namespace that matters. */
#pragma once

#include "bpf/lib/common.h"

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (struct upid *)(field_address(pid, struct pid, numbers) +
			       (__u64)level * bpf_core_type_size(struct upid));
}

/* The task's id `above` levels up from memtrace's namespace; 0 if memtrace cannot see the task. */
static __always_inline __u32 visible_id(struct task_struct *task, __u32 above)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = pid_at_level(pid, own_pid_level);
	struct upid *wanted = pid_at_level(pid, own_pid_level - above);

	if (BPF_CORE_READ(pid, level) < own_pid_level ||
	    BPF_CORE_READ(own, ns, ns.inum) != config.pid_namespace)
		return 0;
	return BPF_CORE_READ(wanted, nr);
}

static __always_inline void read_task(struct task_struct *task, struct task_ids *out)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	out->start_ns = BPF_CORE_READ(leader, start_time);
	out->host_pid = BPF_CORE_READ(task, tgid);
	out->pid = visible_id(leader, 0);
	out->ns_pid = BPF_CORE_READ(innermost, nr);
	/* /proc shows no mappings for a leader that has exited before its threads. */
	out->proc_id = visible_id(BPF_CORE_READ(leader, mm) ? leader : task, config.proc_depth);
	bpf_core_read_str(out->comm, sizeof(out->comm), &leader->comm);
}
