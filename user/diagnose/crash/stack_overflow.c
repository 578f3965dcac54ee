/* Whether a fault ran off a stack, whose stack that was, and what kept it from being larger. */
#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/model/space/calls.h"

/* How far below the stack pointer a probe of the stack may reach. The JVM's goes 80 KiB. */
#define STACK_PROBE (128 * KIB)
#define LARGEST_FRAME (64 * MIB)

static bool is_below_stack(const struct signal_event *signal)
{
	const struct area *stack = &signal->around.stack;

	return stack->end && signal->address < stack->start && signal->address + STACK_PROBE >= signal->sp &&
	       signal->address != signal->header.ip;
}

/* The stack itself was unmapped, and the mapping above it is no stack at all. */
static bool was_unmapped(const struct fault *fault)
{
	const struct signal_event *signal = &fault->signal;

	return signal->code == SEGV_MAPERR && has_release(fault) && signal->sp >= fault->released.start &&
	       signal->sp < fault->released.end;
}

/* Such guards split no mapping, so many stacks can lie in one, each with its thread's data at the top. */
static bool is_at_guard(const struct fault *fault)
{
	const struct signal_event *signal = &fault->signal;
	uint64_t guard = fault->guard.end ? fault->guard.start : signal->address & ~(PAGE_BYTES - 1);
	uint64_t top = signal->around.thread_pointer;

	if (!fault_may_be_in_guard(signal) || signal->address == signal->header.ip ||
	    signal->address + STACK_PROBE < signal->sp)
		return false;
	if (signal->sp >= guard)
		return signal->sp < fault->stack_block.end;
	/* A large frame can step over the guard. An overrun of the stack below runs up into it. */
	return guard - signal->sp < STACK_PROBE && top >= guard && top < fault->stack_block.end;
}

/* In the order of the kernel's checks. Overcommit is the last, and the only one that is left. */
static enum stack_limit limit_of(const struct signal_event *signal)
{
	const struct surroundings *around = &signal->around;

	if (around->stack.end - signal->address + PAGE_BYTES > around->rlimit_stack)
		return STACK_AT_RLIMIT_STACK;
	if (around->in_stack_gap || fault_is_in_mapping(signal))
		return STACK_AT_NEIGHBOUR;
	if (around->at_rlimit_as)
		return STACK_AT_RLIMIT_AS;
	return around->at_rlimit_memlock ? STACK_AT_RLIMIT_MEMLOCK : STACK_AT_OVERCOMMIT;
}

bool stack_was_refused(const struct signal_event *signal)
{
	return signal->around.stack.vm_flags & VM_GROWSDOWN && is_below_stack(signal) &&
	       limit_of(signal) == STACK_AT_OVERCOMMIT;
}

/* The C libraries keep a thread's own data at the top of its stack. A coroutine's stack has none. */
static enum stack_kind kind_of(const struct fault *fault, const struct identity *process)
{
	const struct signal_event *signal = &fault->signal;
	const struct surroundings *around = &signal->around;
	const struct region *block = &fault->stack_block;
	bool is_first_thread = signal->header.host_tid == signal->header.host_pid;

	if (around->signal_stack && around->signal_stack - signal->address <= STACK_PROBE &&
	    around->signal_stack <= block->start)
		return STACK_OF_SIGNALS;
	/* The child of a fork goes on with the stack of the thread that made it. */
	if (is_first_thread && !around->only_forked)
		return STACK_OF_COROUTINE;
	if (!around->thread_pointer || process->bits == 32)
		return STACK_OF_THREAD;
	if (around->thread_pointer >= block->start && around->thread_pointer < block->end)
		return STACK_OF_THREAD;
	/* A large frame may have taken the stack pointer past the stack, to other memory. */
	return signal->sp + PAGE_BYTES >= block->start ? STACK_OF_COROUTINE : STACK_KIND_UNKNOWN;
}

static void measure_fixed_stack(const struct fault *fault, struct finding *finding)
{
	const struct region *block = &fault->stack_block;
	struct crash_evidence *crash = &finding->crash;
	uint64_t top = fault->signal.around.thread_pointer;

	crash->stack_kind = kind_of(fault, &finding->process);
	if (block->start - fault->signal.address > LARGEST_FRAME)
		return;
	if (block->made_by || !crash->guard)
		crash->stack_bytes = block->end - block->start;
	else if (crash->stack_kind == STACK_OF_THREAD && top > block->start && top < block->end)
		crash->stack_bytes = page_up(top) - block->start;
	if (crash->stack_kind == STACK_OF_COROUTINE)
		finding->origins[DEED_MAPPED] = origin_ref(block->made_by);
}

bool diagnose_stack_overflow(const struct fault *fault, struct finding *finding)
{
	const struct signal_event *signal = &fault->signal;
	const struct area *stack = &signal->around.stack;
	struct crash_evidence *crash = &finding->crash;
	bool grows = stack->vm_flags & VM_GROWSDOWN, near = stack->start - signal->address <= LARGEST_FRAME;

	if (is_at_guard(fault)) {
		crash->guard = true;
		finding->certain = signal->sp < fault->stack_block.start + PAGE_BYTES &&
				   signal->sp + 2 * PAGE_BYTES > signal->address;
	} else if (is_below_stack(signal) && (grows || !near || !was_unmapped(fault))) {
		/* A huge frame can take the stack pointer past other mappings. */
		finding->certain = signal->sp < stack->start + PAGE_BYTES && (near || grows);
	} else {
		return false;
	}
	finding->cause = CAUSE_STACK_OVERFLOW;
	if (!grows) {
		measure_fixed_stack(fault, finding);
		return true;
	}
	crash->stack_kind = STACK_OF_MAIN_THREAD;
	crash->stack_bytes = stack->end - (crash->guard ? fault->stack_block.start : stack->start);
	crash->stack_limit = crash->guard ? STACK_AT_NEIGHBOUR : limit_of(signal);
	if (crash->stack_limit == STACK_AT_OVERCOMMIT && !fault->is_overcommit_strict)
		crash->stack_limit = STACK_LIMIT_NONE;
	return true;
}
