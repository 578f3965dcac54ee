/*
 * How near each process is to its own limits. It is warned of once when it crosses --warn-at, and again
 * only after it has stayed clear.
 */
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"

/* Growth is timed from the latest of these steps. */
#define STEP (WHOLE_LEVEL / 20)

/* A program that fills and empties over and over is warned of twice, and then once a minute. */
#define WARNING_INTERVAL (60000 * MS)
#define WARNING_BURST 2

/* `regs` is 0 for a task other than the running one. The caller sends the stack: that leaves BPF's own room.
 */
static __noinline bool send_near_limit(__u64 task_address, __u64 regs, __u32 limit,
				       const struct limit_watch *watch, __u64 ticket)
{
	struct task_struct *task = (void *)task_address;
	struct process *process = find_process(BPF_CORE_READ(task, tgid));
	struct wire_near_limit *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_NEAR_LIMIT, process);
	fill_origin(&record->origin, (void *)regs, 0, ticket);
	record->header.host_pid = BPF_CORE_READ(task, tgid);
	read_usage(task, &record->usage);
	record->limit = limit;
	record->grown = watch->mark_ns && watch->level > watch->mark ? watch->level - watch->mark : 0;
	record->grown_ns = bpf_ktime_get_ns() - watch->mark_ns;
	ring_send_now(record);
	return true;
}

/* Returns whether the crossing is news. */
static __always_inline bool crosses(struct process *process, struct limit_watch *watch, __u32 level)
{
	if (level < clear_level_of(config.warn_percent)) {
		if (watch->crossed && !watch->clear_ns)
			watch->clear_ns = bpf_ktime_get_ns();
		return false;
	}
	if (watch->clear_ns && bpf_ktime_get_ns() > watch->clear_ns + CLEAR_NS)
		watch->crossed = false;
	watch->clear_ns = 0;
	return level >= warn_level_of(config.warn_percent) && !watch->crossed &&
	       spend(&watch->budget, bpf_ktime_get_ns(), WARNING_INTERVAL, WARNING_BURST);
}

/* `level` is in millionths of the limit. */
static __always_inline int watch_limit(__u64 task, const bool is_running, __u64 regs, __u32 limit,
				       __u32 level, __u64 allowed)
{
	struct process *process = find_process(BPF_CORE_READ((struct task_struct *)task, tgid));
	__u64 index = limit;

	/* Or the compiler checks one copy of it and indexes with another. */
	barrier_var(index);
	if (!process || index >= LIMIT_COUNT)
		return 0;

	struct limit_watch *watch = &process->watches[index];
	bool rose = level > watch->level;

	watch->level = level;
	/* A lower limit is no growth. */
	if (watch->allowed != allowed)
		watch->mark_ns = watch->mark = 0;
	watch->allowed = allowed;
	if (crosses(process, watch, level)) {
		/* Before the slow part, or another thread would send it too. */
		watch->crossed = true;
		announce(task, ARRIVAL_UPDATE);
		watch->crossed = send_near_limit(task, regs, limit, watch, is_running ? send_stack(regs) : 0);
	}
	/* Not so near the warning that the time since would say nothing. */
	if (level / STEP != watch->mark / STEP &&
	    (!rose || level + STEP / 2 <= warn_level_of(config.warn_percent))) {
		watch->mark = level;
		watch->mark_ns = bpf_ktime_get_ns();
	}
	return rose ? consider_full_detail(task, level) : 0;
}

__noinline int watch_own_limit(__u64 regs, __u32 limit, __u32 level, __u64 allowed)
{
	return watch_limit((__u64)current_task(), true, regs, limit, level, allowed);
}

/* Apart, so that the sweep is verified without all that a stack takes. */
__noinline int watch_limit_of(__u64 task, __u32 limit, __u32 level, __u64 allowed)
{
	return watch_limit(task, false, 0, limit, level, allowed);
}
