/*
 * A crash handler often faults again, aborts or raises the signal anew, so the last signal is
 * rarely the news. But a runtime also recovers from thousands of faults, so being recent proves
 * nothing. An earlier fault counts only if the later signal demonstrably came out of it.
 */
#include "user/diagnose/crash/crash.h"

#include <signal.h>

#define COPIED_STACK (32 * KIB)
#define SIGNAL_FRAME KIB /* at least */
#define LONGEST_HANDLER (10 * SECOND)
#define LONGEST_PANIC SECOND
#define LONGEST_INSTRUCTION 15
#define SHORT_ROUTINE 128
#define GO_PANIC_STATUS 2
#define ANOTHER_STACK GIB

static bool is_on_stack(const struct fault *earlier, const struct stack *stack)
{
	for (size_t i = 1; stack && i < stack->depth; i++)
		if (stack->frames[i].address == earlier->signal.header.ip)
			return true;
	return false;
}

static bool is_interrupted_elsewhere(const struct stack *stack)
{
	for (size_t i = 1; stack && i < stack->depth; i++)
		if (stack->frames[i].interrupted)
			return true;
	return false;
}

static bool led_to(const struct fault *earlier, const struct fault *later)
{
	const struct signal_event *first = &earlier->signal, *second = &later->signal;

	/*
	 * The same instant of the program: the handler returned with the signal pending again, or the
	 * kernel found no room to start the handler.
	 */
	if (first->header.ip == second->header.ip && first->sp == second->sp)
		return earlier + 1 == later && (second->code <= 0 || second->code == SI_KERNEL);
	/* The handler is running, or has made it look as if the faulting code called the panic routine. */
	return earlier->state != FAULT_RETRIED && is_on_stack(earlier, later->stack);
}

/* For a last stack that stops short of any signal frame. The stack pointer then has to do. */
static bool seems_still_in_handler(const struct fault *earlier, const struct fault *later)
{
	const struct signal_event *first = &earlier->signal, *second = &later->signal;

	if (earlier->state != FAULT_OPEN || later->stack->end == STACK_COMPLETE ||
	    is_interrupted_elsewhere(later->stack))
		return false;
	if (second->on_alternate_stack && !first->on_alternate_stack)
		return first->handler_switches_stack;
	return later->stack->end == STACK_TOO_DEEP &&
	       second->header.time_ns < first->header.time_ns + LONGEST_HANDLER &&
	       first->sp - second->sp > (later->has_registers ? COPIED_STACK : SIGNAL_FRAME) &&
	       first->sp - second->sp < ANOTHER_STACK;
}

/*
 * A handler can also return into a routine that reports the fault and ends the process. Go's does,
 * and exits with status 2 from the thread's own stack, where os.Exit would be on a goroutine's.
 */
static bool seems_to_have_panicked(const struct fault *earlier, const struct fault *later, int status)
{
	const struct stack *stack = later->stack;

	if (earlier->state != FAULT_REDIRECTED ||
	    later->signal.header.time_ns > earlier->signal.header.time_ns + LONGEST_PANIC ||
	    earlier->resumed_ip - earlier->signal.header.ip <= LONGEST_INSTRUCTION)
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].address - earlier->resumed_ip < SHORT_ROUTINE)
			return true;
	/* Any stack at all would have shown the fault, had it led to this panic. */
	return stack->depth <= 1 && WIFEXITED(status) && WEXITSTATUS(status) == GO_PANIC_STATUS &&
	       later->signal.sp > earlier->signal.sp + ANOTHER_STACK;
}

/* A goroutine that waits on its way through a panic may end it on another thread. */
static bool panicked_elsewhere(const struct fault *earlier, const struct fault *later)
{
	const struct stack *stack = later->stack;

	for (size_t i = 1; earlier->state == FAULT_REDIRECTED && i < stack->depth; i++)
		if (stack->frames[i].interrupted && stack->frames[i].address == earlier->signal.header.ip)
			return true;
	return false;
}

struct burst burst_ending_in(const struct process *process, int status)
{
	bool quit = !WIFSIGNALED(status) || WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM;
	int number = quit ? QUIT_SIGNAL : WTERMSIG(status);
	struct burst burst = {0};

	for (size_t i = 0; i < process->fault_count && !burst.first; i++)
		if (process->faults[i].state == FAULT_FATAL && process->faults[i].signal.number == number)
			burst.first = &process->faults[i];
	for (const struct fault *earlier = burst.first; earlier && earlier > process->faults;) {
		const struct fault *later = burst.first;
		bool self_inflicted = later->state == FAULT_FATAL && later->signal.code <= 0;

		earlier--;
		/* An older fault at the same place is an earlier turn of a loop, which was survived. */
		if (later->state != FAULT_FATAL && earlier->signal.header.ip == later->signal.header.ip)
			continue;
		if (earlier->signal.header.host_tid != later->signal.header.host_tid)
			burst.first = panicked_elsewhere(earlier, later) ? earlier : later;
		else if (led_to(earlier, later))
			burst.first = earlier;
		else if (seems_still_in_handler(earlier, later) ||
			 (self_inflicted && seems_to_have_panicked(earlier, later, status)))
			burst = (struct burst){earlier, true};
	}
	return burst;
}
