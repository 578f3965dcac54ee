/*
 * Crash signals, as the thread that takes them sees them.
 *
 * Nothing here is a verdict. Healthy runtimes handle thousands of faults, and only the exit status
 * shows whether one was fatal. So a handled fault is a routine record with a sampled stack, and
 * the handler's return is sent too, for the loader to tell recovery from a crash in progress.
 */
#include "bpf/ring.h"
#include "bpf/surroundings.h"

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

static __always_inline void send_kill(struct task_struct *target, int number)
{
	announce((__u64)target, ARRIVAL_UPDATE);

	struct wire_kill *record = ring_reserve(sizeof(*record), URGENCY_DEATH);

	if (!record) {
		count_loss(NULL);
		return;
	}
	fill_header(&record->header, WIRE_KILL, NULL);
	record->header.host_pid = BPF_CORE_READ(target, tgid);
	read_task(current_task(), &record->sender);
	record->resident = total_resident_bytes(BPF_CORE_READ(target, mm));
	record->cgroup_limit = tightest_cgroup_limit((__u64)target);
	record->number = number;
	ring_send_batched(record, sizeof(*record));
}

/* Runs in the sender. si_pid would not do: it can be forged, and is 0 across pid namespaces. */
SEC("raw_tp/signal_generate")
int BPF_PROG(on_signal_generate, int number, struct kernel_siginfo *info, struct task_struct *target,
	     int group, int dropped)
{
	if ((!is_crash_signal(number) && number != SIGKILL && number != SIGTERM) || dropped)
		return 0;
	if ((__u64)info == SEND_SIG_PRIV ||
	    ((__u64)info != SEND_SIG_NOINFO && BPF_CORE_READ(info, si_code) > 0))
		return 0;

	__u32 host_pid = BPF_CORE_READ(target, tgid);
	struct process *process = find_process(host_pid);

	if (process && host_pid == current_host_pid())
		return is_crash_signal(number) ? 0 : on_quit();
	if (!process || number == SIGTERM)
		return 0;
	process->signalled_by_other |= 1 << number;
	send_kill(target, number);
	return 0;
}

static __always_inline void fill_signal(struct wire_signal *record, struct process *process,
					struct thread *thread, struct pt_regs *regs)
{
	fill_header(&record->header, WIRE_SIGNAL, process);
	record->trouble = *telling_trouble(process, thread);
	record->sp = BPF_CORE_READ(regs, sp);
	record->on_alternate_stack = record->sp - CURRENT_OWN(sas_ss_sp) < CURRENT_OWN(sas_ss_size);
	record->around.known = false;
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
	struct thread *thread = find_thread() ?: need_thread();
	__u64 address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr), site = 0, ticket;
	int code = BPF_CORE_READ(info, si_code);

	if (!thread)
		return 0;

	/* A write barrier's faults are the many. The few others are worth a stack each. */
	bool barrier = handler && number == SIGSEGV && code == SEGV_ACCERR;

	if (handler) {
		thread->handlers_running++;
		thread->has_faulted = true;
		site = barrier ? mix(current_host_pid(), BPF_CORE_READ(regs, ip)) : call_site((__u64)regs);
		ticket = barrier ? sample_rare_stack((__u64)regs, site) : sample_stack((__u64)regs, site);
	} else {
		announce((__u64)task, ARRIVAL_UPDATE);
		ticket = send_stack((__u64)regs);
	}

	bool has_address = (number == SIGSEGV || number == SIGBUS) && code > 0 && code != SI_KERNEL;
	bool examined = has_address && (ticket || !barrier);

	if (examined && ticket)
		send_faulted_file(address);

	struct wire_signal *record = ring_reserve(sizeof(*record), handler ? URGENCY_NEEDED : URGENCY_DEATH);

	if (!record)
		return count_loss(process);
	fill_signal(record, process, thread, regs);
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	record->error_code = CURRENT_OWN(thread.error_code);
	record->code = code;
	record->trap = CURRENT_OWN(thread.trap_nr);
	record->number = number;
	record->handled = handler != 0;
	record->handler_switches_stack = !!(BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK);
	record->holds_map_failed = !barrier && any_register_is_map_failed(regs);
	record->sent_by_other = code <= 0 && process->signalled_by_other >> number & 1;
	process->signalled_by_other &= ~(1 << number);
	if (examined)
		read_surroundings(&record->around, address, record->sp);
	if (code == SI_KERNEL)
		bpf_probe_read_user(record->instruction, sizeof(record->instruction),
				    (void *)record->origin.ip);
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/* A handler may end the process with a plain exit. Its stack shows whether it was still running. */
__noinline int on_quit(void)
{
	struct process *process = find_process(current_host_pid());
	struct thread *thread = find_thread();

	if (!process || !thread || !thread->has_faulted)
		return 0;

	struct task_struct *task = current_task();
	struct pt_regs *regs = user_regs(task);

	thread->has_faulted = false;
	announce((__u64)task, ARRIVAL_UPDATE);

	__u64 ticket = current_mm() ? send_stack((__u64)regs) : 0;
	struct wire_signal *record = ring_reserve(sizeof(*record), URGENCY_DEATH);

	if (!record)
		return count_loss(process);
	fill_signal(record, process, thread, regs);
	fill_origin(&record->origin, regs, 0, ticket);
	record->number = WIRE_QUIT_SIGNAL;
	record->code = record->handled = record->sent_by_other = 0;
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/* Up to 6.12 the address space is gone by sched_process_exit, which is the other way to on_quit(). */
SEC("kprobe/do_group_exit")
int BPF_KPROBE(on_group_exit, int status)
{
	return status && !(status & 0x7f) ? on_quit() : 0;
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
