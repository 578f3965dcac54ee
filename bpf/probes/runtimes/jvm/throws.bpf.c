/* A thread has reached one of the hardware breakpoints that the loader sets on the way to an
 * OutOfMemoryError. */
#include "bpf/probes/runtimes/jvm/jvm.h"

#ifndef __TARGET_ARCH_arm64

#define THROW_BUDGETS 64
#define THROW_INTERVAL (20 * MS)
#define THROW_BURST 16

/* A program can catch the error and try again, without end. Places that collide share a budget. */
static __u64 throw_budgets[THROW_BUDGETS];

__noinline int send_throw(__u64 breakpoint, __u64 message)
{
	struct process *process = find_process(current_host_pid());
	struct pt_regs *regs = user_regs(current_task());
	__u64 ticket = send_stack((__u64)regs);
	struct wire_throw *record = ring_reserve(sizeof(*record), URGENCY_FAILURE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_THROW, process);
	fill_origin(&record->origin, regs, 0, ticket);
	record->breakpoint = breakpoint;
	__builtin_memset(record->message, 0, sizeof(record->message));
	if (message)
		bpf_probe_read_user_str(record->message, sizeof(record->message), (void *)message);
	ring_send_now(record);
	return 0;
}

__noinline int on_jvm_breakpoint(void)
{
	struct wire_runtime_use *use = current_runtime_use();
	struct runtime_layout *layout = use ? bpf_map_lookup_elem(&runtime_layouts, &use->build_id) : NULL;
	struct pt_regs *regs = user_regs(current_task());

	/* Before 5.13 a child inherits the breakpoints too, whatever it goes on to run. */
	if (!layout || layout->runtime != RUNTIME_JVM)
		return 0;

	__u64 breakpoint = read_ip(regs) - use->base;
	bool has_message = breakpoint == ((struct jvm_layout *)layout->words)->at.report_out_of_memory;
	__u64 *budget = &throw_budgets[mix(current_host_pid(), breakpoint) % THROW_BUDGETS];

	if (spend(budget, bpf_ktime_get_ns(), THROW_INTERVAL, THROW_BURST))
		send_throw(breakpoint, has_message ? BPF_CORE_READ(regs, di) : 0);
	return 0;
}

#endif
