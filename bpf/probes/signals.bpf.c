/*
 * Crash signals, as the thread that takes them sees them.
 *
 * Nothing here is a verdict. Healthy runtimes handle thousands of faults, and only the exit status
 * shows whether one was fatal. So a handled fault is a routine record with a sampled stack, and
 * the handler's return is sent too, for the loader to tell recovery from a crash in progress.
 * A write barrier's faults, which come by the thousand and are retried, are not sent at all.
 */
#include "bpf/lib/ring.h"
#include "bpf/probes/errands.h"
#include "bpf/probes/surroundings.h"

#define CRASH_SIGNALS (1 << SIGILL | 1 << SIGTRAP | 1 << SIGABRT | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGSEGV)

/* A process can handle any number of them. */
#define SIGTERM_INTERVAL (100 * MS)
#define SIGTERM_BURST 8

static __always_inline bool is_crash_signal(int number)
{
	return (__u32)number < 32 && CRASH_SIGNALS >> number & 1;
}

/* The thread's own failure, unless that is over and done with and another thread's is not. */
static __always_inline const struct trouble *telling_trouble(struct process *process, struct thread *thread)
{
	const struct trouble *own = &thread->trouble;
	bool stale = own->recovered_ns || bpf_ktime_get_ns() - own->failed_ns > FAILURE_TO_DEATH_NS;

	return !own->failed_ns || (stale && !process->trouble.recovered_ns) ? &process->trouble : own;
}

__noinline int is_under_current(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;
	__u32 host_pid = current_host_pid();

	/* While a task is traced, that is its tracer. */
	if ((__u32)BPF_CORE_READ(task, parent, tgid) == host_pid)
		return true;
	for (int i = 0; i < MAX_ANCESTORS && BPF_CORE_READ(task, tgid) > 1; i++) {
		task = BPF_CORE_READ(task, real_parent);
		if ((__u32)BPF_CORE_READ(task, tgid) == host_pid)
			return true;
	}
	return false;
}

/* Not inlined, to spare the stack that on_quit() needs. */
static __noinline int send_kill(struct task_struct *target, int number)
{
	announce((__u64)target, ARRIVAL_UPDATE);

	struct wire_kill *record =
		ring_reserve(sizeof(*record), number == SIGTERM ? URGENCY_ARRIVAL : URGENCY_DEATH);

	if (!record)
		return count_loss(NULL);

	struct task_struct *sender = current_task();
	struct cgroup *cgroup = BPF_CORE_READ(sender, cgroups, dfl_cgrp);

	fill_header(&record->header, WIRE_KILL, NULL);
	record->header.host_pid = BPF_CORE_READ(target, tgid);
	read_task(sender, &record->sender);
	record->senders_parent_host_pid = BPF_CORE_READ(sender, real_parent, tgid);
	record->senders_cgroup[0] = '\0';
	if (cgroup != BPF_CORE_READ(target, cgroups, dfl_cgrp))
		bpf_probe_read_kernel_str(record->senders_cgroup, sizeof(record->senders_cgroup),
					  BPF_CORE_READ(cgroup, kn, name));
	record->from_above = is_under_current((__u64)target);
	record->resident = total_resident_bytes(BPF_CORE_READ(target, mm));
	record->own = own_bytes(BPF_CORE_READ(target, mm));
	record->cgroup_limit = tightest_cgroup_limit((__u64)target);
	record->number = number;
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/* For a timer, a queue or I/O, the running task is whichever one happened to be there. */
static __always_inline bool is_sent_by_current(struct kernel_siginfo *info)
{
	if ((__u64)info == SEND_SIG_NOINFO || (__u64)info == SEND_SIG_PRIV)
		return (__u64)info == SEND_SIG_NOINFO;

	int code = BPF_CORE_READ(info, si_code);

	return code <= 0 && (code > SI_TIMER || code < SI_SIGIO);
}

/* Runs in the sender. si_pid would not do: it can be forged, and is 0 across pid namespaces. */
SEC("raw_tp/signal_generate")
int BPF_PROG(on_signal_generate, int number, struct kernel_siginfo *info, struct task_struct *target,
	     int group, int dropped)
{
	if (number == SIGKILL && (__u64)info == SEND_SIG_PRIV)
		return hand_over(ctx, ERRAND_KERNEL_KILL, (__u64)target, 0, 0);
	/* A fault, or raise(). */
	if (is_crash_signal(number) && target == current_task())
		return 0;
	if ((!is_crash_signal(number) && number != SIGKILL && number != SIGTERM) || dropped)
		return 0;
	return is_sent_by_current(info) ? hand_over(ctx, ERRAND_SIGNAL_SENT, number, (__u64)target, 0) : 0;
}

__noinline int after_signal_sent(int number, __u64 target_address)
{
	struct task_struct *target = (void *)target_address;
	__u32 host_pid = BPF_CORE_READ(target, tgid);
	struct process *process = find_process(host_pid);

	if (process && host_pid == current_host_pid())
		return is_crash_signal(number) ? 0 : on_quit();
	if (!process || (number == SIGTERM && !spend(&process->sigterm_budget, bpf_ktime_get_ns(),
						     SIGTERM_INTERVAL, SIGTERM_BURST)))
		return 0;
	process->signalled_by_other |= 1 << number;
	return send_kill(target, number);
}

static __always_inline void fill_signal(struct wire_signal *record, struct process *process,
					struct thread *thread, __u64 sp)
{
	fill_header(&record->header, WIRE_SIGNAL, process);
	record->trouble = *telling_trouble(process, thread);
	record->sp = sp;
	record->on_alternate_stack = record->sp - CURRENT_OWN(sas_ss_sp) < CURRENT_OWN(sas_ss_size);
	record->around.known = false;
	record->holds_map_failed = record->sent_by_other = record->handler_switches_stack = false;
	record->in_call = record->in_exec = false;
}

/* Its handler has not simply returned to try again, so the loader must hear of it after all. */
__noinline int send_held_fault(void)
{
	struct process *process = find_process(current_host_pid());
	struct thread *thread = find_thread();

	if (!process || !thread || !thread->held.address)
		return 0;

	struct held_fault held = thread->held;
	struct wire_signal *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	thread->held.address = 0;
	if (!record)
		return count_loss(process);
	fill_signal(record, process, thread, held.sp);
	fill_origin(&record->origin, NULL, 0, 0);
	record->origin.ip = held.ip;
	record->address = held.address;
	record->error_code = held.error_code;
	record->code = SEGV_ACCERR;
	record->trap = TRAP_PAGE_FAULT;
	record->number = SIGSEGV;
	record->handled = true;
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/* A write barrier's fault, from a place that was refused a stack in this same tick. Returns whether it was
 * one. */
static __always_inline bool hold_known_fault(struct kernel_siginfo *info, struct k_sigaction *action)
{
	struct thread *thread = find_thread();

	if (!thread || thread->held.address || !thread->has_faulted ||
	    thread->barrier_tick != bpf_jiffies64() || BPF_CORE_READ(info, si_code) != SEGV_ACCERR ||
	    (__u64)BPF_CORE_READ(action, sa.sa_handler) <= SIG_IGN)
		return false;

	struct place place = read_place((void *)plain_number((__u64)CURRENT_OWN(stack)) + user_regs_offset);

	if (place.ip != thread->held.ip)
		return false;
	thread->handlers_running++;
	thread->held = (struct held_fault){(__u64)BPF_CORE_READ(info, _sifields._sigfault._addr), place.ip,
					   place.sp, last_error_code()};
	return true;
}

SEC("raw_tp/signal_deliver")
int BPF_PROG(on_signal_deliver, int number, struct kernel_siginfo *info, struct k_sigaction *action)
{
	if (!is_crash_signal(number) || (number == SIGSEGV && hold_known_fault(info, action)))
		return 0;
	return hand_over(ctx, ERRAND_SIGNAL_TAKEN, number, (__u64)info, (__u64)action);
}

__noinline int after_signal_taken(int number, __u64 info_address, __u64 action_address)
{
	struct kernel_siginfo *info = (void *)info_address;
	struct k_sigaction *action = (void *)action_address;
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
	struct place place = read_place(regs);

	if (number == SIGABRT)
		note_abort();
	if (thread->held.address)
		send_held_fault();
	if (handler) {
		thread->handlers_running++;
		thread->has_faulted = true;
		if (!barrier || !process->faulted_tid)
			process->faulted_tid = bpf_get_current_pid_tgid();
		site = barrier ? mix(current_host_pid(), place.ip) : call_site((__u64)regs);
		ticket = barrier ? sample_rare_stack((__u64)regs, site) : sample_stack((__u64)regs, site);
	} else {
		announce((__u64)task, ARRIVAL_UPDATE);
		ticket = send_stack((__u64)regs);
	}

	if (barrier && !ticket) {
		thread->held = (struct held_fault){address, place.ip, place.sp, last_error_code()};
		thread->barrier_tick = bpf_jiffies64();
		return 0;
	}

	bool has_address = (number == SIGSEGV || number == SIGBUS) && code > 0 && code != SI_KERNEL;

	/* A stack grows without a call. */
	note_peak_virtual(process, BPF_CORE_READ(task, mm, total_vm) * PAGE_BYTES);
	if (has_address && ticket)
		send_faulted_file(address);

	struct wire_signal *record = ring_reserve(sizeof(*record), handler ? URGENCY_NEEDED : URGENCY_DEATH);

	if (!record)
		return count_loss(process);
	fill_signal(record, process, thread, read_sp(regs));
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	record->error_code = last_error_code();
	record->code = code;
	record->trap = last_trap();
	record->number = number;
	record->handled = handler != 0;
	record->handler_switches_stack = !!(BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK);
	record->holds_map_failed = !barrier && any_register_is_map_failed(regs);
	record->sent_by_other = code <= 0 && process->signalled_by_other >> number & 1;
	process->signalled_by_other &= ~(1 << number);
	record->in_call = read_place(regs).in_call;
	/* Noting where the code lies is among the last things that exec does. */
	record->in_exec = record->in_call && code == SI_KERNEL && !BPF_CORE_READ(task, mm, start_code);
	if (has_address)
		read_surroundings(&record->around, address, record->sp);
	if (code == SI_KERNEL)
		bpf_probe_read_user(record->instruction, sizeof(record->instruction),
				    (void *)record->origin.ip);
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/*
 * A handler may end the process with a plain exit. Its stack shows whether it was still running,
 * but up to 6.12 that is gone by the exit hook. A kprobe on do_group_exit would have it, and is not
 * used: patching that busy function has crashed an emulated 6.1.
 */
__noinline int on_quit(void)
{
	struct process *process = find_process(current_host_pid());
	/* A goroutine can fault on one thread, and end its panic on another. */
	struct thread *thread = process && process->runs_go ? need_thread() : find_thread();

	if (!process || !thread || !(thread->has_faulted || process->runs_go))
		return 0;

	struct task_struct *task = current_task();
	struct pt_regs *regs = user_regs(task);

	thread->has_faulted = false;
	send_held_fault();
	announce((__u64)task, ARRIVAL_UPDATE);

	__u64 ticket = current_mm() ? send_stack((__u64)regs) : 0;
	struct wire_signal *record = ring_reserve(sizeof(*record), URGENCY_DEATH);

	if (!record)
		return count_loss(process);
	fill_signal(record, process, thread, read_sp(regs));
	fill_origin(&record->origin, regs, 0, ticket);
	record->number = QUIT_SIGNAL;
	record->code = record->handled = 0;
	ring_send_batched(record, sizeof(*record));
	return 0;
}

__noinline int on_sigreturn(__u64 regs, __u64 ip)
{
	struct thread *thread = find_thread();

	if (!thread || !thread->handlers_running)
		return 0;
	thread->handlers_running--;
	if (thread->held.address && ip == thread->held.ip) {
		thread->held.address = 0;
		return 0;
	}
	send_held_fault();

	struct process *process = find_process(current_host_pid());
	struct wire_resume *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_RESUME, process);
	record->ip = ip;
	record->sp = read_place((void *)regs).sp;
	ring_send_batched(record, sizeof(*record));
	return 0;
}
