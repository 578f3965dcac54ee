/* A thread has tripped one of the processor's debug registers. One program serves all, to be verified once.
 */
#include "bpf/lib/ring.h"

#define THREAD_INTERVAL (MS / 2)
#define THREAD_BURST 64

/* By host pid, the processes that have a watchpoint now. The value is a budget for news of their threads. */
DEFINE_MAP(watched, HASH, __u32, __u64, MAX_WATCHED_PROCESSES);

/* A thread may live for one request only, so the loader is woken to give it the watchpoints. */
__noinline int on_new_thread(__u64 task)
{
	__u32 host_pid = current_host_pid();
	__u64 *budget = bpf_map_lookup_elem(&watched, &host_pid);

	if (!budget || !spend(budget, bpf_ktime_get_ns(), THREAD_INTERVAL, THREAD_BURST))
		return 0;

	struct wire_thread *record = ring_reserve(sizeof(*record), URGENCY_ROUTINE);

	if (!record)
		return 0;
	fill_header(&record->header, WIRE_THREAD, find_process(host_pid));
	record->header.tid = visible_id((void *)task, 0);
	ring_send_now(record);
	return 0;
}

#ifndef __TARGET_ARCH_arm64

/* Also for a write by the kernel, as in read(), whose stack is then that of the system call. */
__noinline int send_write(__u64 address)
{
	struct process *process = find_process(current_host_pid());
	struct pt_regs *regs = user_regs(current_task());
	__u64 now = bpf_ktime_get_ns();
	__u64 site = site_with_frames((__u64)regs, now), ticket = sample_stack_at((__u64)regs, site, now);
	struct wire_write *record = ring_reserve(sizeof(*record) + WRITE_SURROUNDINGS, URGENCY_RARE);
	__u64 page = address & ~(SMALL_PAGE_BYTES - 1);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_WRITE, process);
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	bpf_probe_read_user(&record->value, sizeof(record->value), (void *)address);
	bpf_probe_read_user(record + 1, SMALL_PAGE_BYTES, (void *)(page - SMALL_PAGE_BYTES));
	bpf_probe_read_user((char *)(record + 1) + SMALL_PAGE_BYTES, SMALL_PAGE_BYTES, (void *)page);
	ring_send_batched(record, sizeof(*record) + WRITE_SURROUNDINGS);
	return 0;
}

SEC("perf_event")
int on_breakpoint(struct bpf_perf_event_data *event)
{
	if (event->addr == read_ip(user_regs(current_task())))
		on_jvm_breakpoint();
	else
		send_write(event->addr);
	/* Otherwise the kernel does not count it against the event's allowance. */
	return true;
}

#endif
