/*
 * Crash signals, as the thread that takes them sees them.
 *
 * Nothing here is a verdict. Healthy runtimes handle thousands of faults, and only the exit status
 * shows whether one was fatal. So a handled fault is a routine record with a sampled stack, and
 * the handler's return is sent too, for the loader to tell recovery from a crash in progress.
 */
#include "bpf/ring.h"

#define CRASH_SIGNALS (1 << SIGILL | 1 << SIGTRAP | 1 << SIGABRT | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGSEGV)

static __always_inline bool is_crash_signal(int number)
{
	return (__u32)number < 32 && CRASH_SIGNALS >> number & 1;
}

/* The thread's own failure, unless that is over and done with and another thread's is not. */
static __always_inline const struct wire_trouble *telling_trouble(struct process *process,
								  struct thread *thread)
{
	const struct wire_trouble *own = &thread->trouble;
	bool stale = own->recovered_ns || bpf_ktime_get_ns() - own->failed_ns > WIRE_FAILURE_TO_DEATH_NS;

	return !own->failed_ns || (stale && !process->trouble.recovered_ns) ? &process->trouble : own;
}

/* Runs in the sender. si_pid would not do: it can be forged, and is 0 across pid namespaces. */
SEC("raw_tp/signal_generate")
int BPF_PROG(on_signal_generate, int number, struct kernel_siginfo *info, struct task_struct *target)
{
	if (!is_crash_signal(number))
		return 0;

	__u32 host_pid = BPF_CORE_READ(target, tgid);
	struct process *process = find_process(host_pid);

	if (process && host_pid != current_host_pid())
		process->signalled_by_other |= 1 << number;
	return 0;
}

SEC("raw_tp/signal_deliver")
int BPF_PROG(on_signal_deliver, int number, struct kernel_siginfo *info, struct k_sigaction *action)
{
	if (!is_crash_signal(number))
		return 0;

	struct process *process = traced_process();
	__u64 handler = (__u64)BPF_CORE_READ(action, sa.sa_handler);

	if (!process || handler == SIG_IGN)
		return 0;

	struct task_struct *task = current_task();
	struct pt_regs *regs = user_regs(task);
	struct thread *thread = need_thread();
	__u64 site = 0, ticket;

	if (!thread)
		return 0;
	if (handler) {
		thread->handlers_running++;
		site = call_site((__u64)regs);
		ticket = sample_stack((__u64)regs, site);
	} else {
		announce((__u64)task, ARRIVAL_UPDATE);
		ticket = send_stack((__u64)regs);
	}

	struct wire_signal *record = ring_reserve(sizeof(*record), handler ? URGENCY_NEEDED : URGENCY_DEATH);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_SIGNAL, process);
	fill_origin(&record->origin, regs, site, ticket);
	record->trouble = *telling_trouble(process, thread);
	record->address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
	record->sp = BPF_CORE_READ(regs, sp);
	record->error_code = BPF_CORE_READ(task, thread.error_code);
	record->code = BPF_CORE_READ(info, si_code);
	record->trap = BPF_CORE_READ(task, thread.trap_nr);
	record->number = number;
	record->handled = handler != 0;
	record->on_alternate_stack =
		record->sp - BPF_CORE_READ(task, sas_ss_sp) < BPF_CORE_READ(task, sas_ss_size);
	record->holds_map_failed = any_register_is_map_failed(regs);
	record->sent_by_other = record->code <= 0 && process->signalled_by_other >> number & 1;
	process->signalled_by_other &= ~(1 << number);
	ring_send_batched(record, sizeof(*record));
	return 0;
}

__noinline int on_sigreturn(__u64 regs_address)
{
	struct pt_regs *regs = (void *)regs_address;
	struct thread *thread = find_thread();

	if (!thread || !thread->handlers_running)
		return 0;

	struct process *process = find_process(current_host_pid());
	struct wire_resume *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	thread->handlers_running--;
	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_RESUME, process);
	record->ip = BPF_CORE_READ(regs, ip);
	record->sp = BPF_CORE_READ(regs, sp);
	ring_send_batched(record, sizeof(*record));
	return 0;
}
