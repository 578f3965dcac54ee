/*
 * A crash handler often faults again, aborts or raises the signal anew, so the last signal is
 * rarely the news. But a runtime also recovers from thousands of faults, so being recent proves
 * nothing. An earlier fault counts only if the later signal demonstrably came out of it.
 */
#include "user/diagnose/burst.h"

#include <signal.h>
#include <sys/wait.h>

#include "user/base/units.h"

#define LONGEST_PANIC SECOND
#define LONGEST_INSTRUCTION 15
#define SHORT_ROUTINE 128
#define GO_PANIC_STATUS 2
#define ANOTHER_STACK GIB

static bool is_on_stack(const struct fault *earlier, const struct stack *stack)
{
	for (size_t i = 1; stack && i < stack->depth; i++)
		if (stack->frames[i].address == earlier->signal.origin.ip)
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
	const struct wire_signal *first = &earlier->signal, *second = &later->signal;

	if (first->header.host_tid != second->header.host_tid)
		return false;
	/*
	 * The same instant of the program: the handler returned with the signal pending again, or the
	 * kernel found no room to start the handler.
	 */
	if (first->origin.ip == second->origin.ip && first->sp == second->sp)
		return earlier + 1 == later && (second->code <= 0 || second->code == SI_KERNEL);
	if (earlier->state == FAULT_RETRIED)
		return false;
	/* The handler is running, or has made it look as if the faulting code called the panic routine. */
	if (is_on_stack(earlier, later->stack))
		return true;
	/* Where the stack stops short of the signal frame, the alternate stack shows a handler at work. */
	return earlier->state == FAULT_OPEN && second->on_alternate_stack && !first->on_alternate_stack &&
	       !is_interrupted_elsewhere(later->stack);
}

/*
 * A handler can also return into a routine that reports the fault and ends the process. Go's does,
 * and exits with status 2 from the thread's own stack, where os.Exit would be on a goroutine's.
 */
static bool seems_to_have_panicked(const struct fault *earlier, const struct fault *later, int status)
{
	const struct stack *stack = later->stack;

	if (earlier->state != FAULT_REDIRECTED ||
	    earlier->signal.header.host_tid != later->signal.header.host_tid ||
	    later->signal.header.time_ns > earlier->signal.header.time_ns + LONGEST_PANIC ||
	    earlier->resumed_ip - earlier->signal.origin.ip <= LONGEST_INSTRUCTION)
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].address - earlier->resumed_ip < SHORT_ROUTINE)
			return true;
	return WIFEXITED(status) && WEXITSTATUS(status) == GO_PANIC_STATUS &&
	       later->signal.sp > earlier->signal.sp + ANOTHER_STACK;
}

struct burst burst_ending_in(const struct process *process, int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : WIRE_QUIT_SIGNAL;
	struct burst burst = {0};

	for (size_t i = 0; i < process->fault_count && !burst.first; i++)
		if (process->faults[i].state == FAULT_FATAL && process->faults[i].signal.number == number)
			burst.first = &process->faults[i];
	for (const struct fault *earlier = burst.first; earlier && earlier > process->faults;) {
		earlier--;
		/* An older fault at the same place is an earlier turn of a loop, which was survived. */
		if (burst.first->state != FAULT_FATAL &&
		    earlier->signal.origin.ip == burst.first->signal.origin.ip)
			continue;
		if (led_to(earlier, burst.first))
			burst.first = earlier;
		else if (burst.first->state == FAULT_FATAL && burst.first->signal.code <= 0 &&
			 seems_to_have_panicked(earlier, burst.first, status))
			burst = (struct burst){earlier, true};
	}
	return burst;
}
