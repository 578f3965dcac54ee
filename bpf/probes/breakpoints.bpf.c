/* A thread has tripped one of the processor's debug registers. One program serves all, to be verified once.
 */
#include "bpf/lib/ring.h"

#ifndef __TARGET_ARCH_arm64

/* Also for a write by the kernel, as in read(), whose stack is then that of the system call. */
__noinline int send_write(__u64 address)
{
	struct process *process = find_process(current_host_pid());
	struct pt_regs *regs = user_regs(current_task());
	__u64 now = bpf_ktime_get_ns();
	__u64 site = site_with_frames((__u64)regs, now), ticket = sample_stack_at((__u64)regs, site, now);
	struct wire_write *record = ring_reserve(sizeof(*record), URGENCY_RARE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_WRITE, process);
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	bpf_probe_read_user(&record->value, sizeof(record->value), (void *)address);
	ring_send_batched(record, sizeof(*record));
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
