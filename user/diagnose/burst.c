/*
 * A crash handler often faults again, aborts or raises the signal anew, so the last signal is
 * rarely the news. But a runtime also recovers from thousands of faults, so being recent proves
 * nothing. An earlier fault counts only if the later signal demonstrably came out of it.
 */
#include "user/diagnose/burst.h"

#include <signal.h>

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

const struct fault *burst_first_fault(const struct process *process, int number)
{
	const struct fault *first = NULL;

	for (size_t i = 0; i < process->fault_count && !first; i++)
		if (process->faults[i].state == FAULT_FATAL && process->faults[i].signal.number == number)
			first = &process->faults[i];
	for (const struct fault *earlier = first; earlier && earlier > process->faults;) {
		if (!led_to(--earlier, first))
			continue;
		/* An older fault at the same place is an earlier turn of a loop, which was survived. */
		bool repeated =
			first->state != FAULT_FATAL && earlier->signal.origin.ip == first->signal.origin.ip;

		if (!repeated)
			first = earlier;
	}
	return first;
}
