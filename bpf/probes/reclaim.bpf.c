/*
 * Points out threads that may be thrashing, so that the loader need not poll every process.
 *
 * A thread reclaims memory itself only at a limit. One that also keeps taking major faults is a
 * suspect, and so is one whose cgroup is well past memory.high, where the kernel puts it to sleep.
 * Whether it is really stalled, and why, the loader finds out.
 */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/errands.h"
#include "bpf/probes/growth.h"

#define LEAST_MAJOR_FAULTS 8
#define REPORT_INTERVAL (1000 * MS)

static __always_inline bool keeps_faulting(void)
{
	__u64 major_faults = CURRENT_OWN(maj_flt);
	struct thread *thread = major_faults < LEAST_MAJOR_FAULTS ? NULL : find_thread() ?: need_thread();

	if (!thread || major_faults < thread->major_faults + LEAST_MAJOR_FAULTS)
		return false;
	thread->major_faults = major_faults;
	return true;
}

/* At a cgroup's limit, and at the machine's. */
SEC("raw_tp")
int on_reclaim(void *context)
{
	struct process *process = find_process(current_host_pid());

	if (!process || bpf_ktime_get_ns() < process->reclaim_ns + REPORT_INTERVAL)
		return 0;
	return hand_over(context, ERRAND_RECLAIM, 0, 0, 0);
}

__noinline int after_reclaim(void)
{
	struct process *process = find_process(current_host_pid());

	if (!process)
		return 0;

	struct task_struct *task = current_task();
	__u64 high = exceeded_high((__u64)task);

	if (!(high & 1) && !keeps_faulting())
		return 0;
	process->reclaim_ns = bpf_ktime_get_ns();

	struct pt_regs *regs = user_regs(task);
	struct mem_cgroup *full = (void *)(high ? high & ~1ULL : nearest_full_cgroup((__u64)task));

	announce((__u64)task, ARRIVAL_UPDATE);

	__u64 ticket = sample_rare_stack((__u64)regs, current_host_pid());
	struct wire_reclaim *record = ring_reserve(sizeof(*record), URGENCY_RARE);

	if (!record)
		return count_loss(NULL);
	fill_header(&record->header, WIRE_RECLAIM, process);
	fill_origin(&record->origin, regs, 0, ticket);
	record->resident = total_resident_bytes((void *)current_mm());
	record->is_high = high != 0;
	record->limit =
		(high ? BPF_CORE_READ(full, memory.high) : BPF_CORE_READ(full, memory.max)) * PAGE_BYTES;
	record->proc_tid = visible_id(task, config.proc_depth);
	read_cgroup_path(BPF_CORE_READ(full, css.cgroup), &record->limit_cgroup);
	ring_send_batched(record, sizeof(*record));
	return 0;
}
