#include "user/model/space/fault.h"

#include <signal.h>

static bool adjoins_twin(const struct region *region)
{
	const struct region *below = region_previous(region), *above = region_next(region);

	return (below && below->end == region->start && below->made_by == region->made_by) ||
	       (above && above->start == region->end && above->made_by == region->made_by);
}

static bool are_one_block(const struct region *lower, const struct region *upper, bool released)
{
	return lower && upper && lower->end == upper->start && lower->made_by == upper->made_by &&
	       (released ? lower->changed_by == upper->changed_by
			 : !((lower->flags ^ upper->flags) & PROTECTION));
}

/* Advice and locks cut a buffer into pieces, which are still one buffer to the program. */
static struct region keep_whole(const struct region *piece, bool released)
{
	struct region whole = region_keep(piece);

	if (!piece)
		return whole;
	for (const struct region *at = piece; are_one_block(region_previous(at), at, released);) {
		at = region_previous(at);
		whole.start = at->start;
	}
	for (const struct region *at = piece; are_one_block(at, region_next(at), released);) {
		at = region_next(at);
		whole.end = at->end;
	}
	return whole;
}

static struct region keep_below(const struct space *space, uint64_t end)
{
	struct region below = keep_whole(regions_at(&space->mapped, end - 1), false);

	for_each_region(guard, &space->guards, below.start, smaller(below.end, end))
		below.start = smaller(guard->end, end);
	below.end = smaller(below.end, end);
	return below;
}

/* The kernel may have merged a stack with whatever lies above it. */
static struct region keep_stack(const struct space *space, uint64_t start, uint64_t end)
{
	const struct region *first = regions_at(&space->mapped, start);
	const struct region *next_guard = regions_from(&space->guards, start);
	struct region block = keep_whole(first && first->made_by->call != CALL_NONE ? first : NULL, false);

	block.start = start;
	block.end = smaller(block.end ?: end, next_guard ? smaller(next_guard->start, end) : end);
	return block;
}

bool fault_may_be_in_guard(const struct signal_event *signal)
{
	return signal->number == SIGSEGV && signal->code == SEGV_MAPERR && fault_is_in_mapping(signal);
}

static void read_neighbours(struct fault *fault, const struct space *space)
{
	const struct signal_event *signal = &fault->signal;
	const struct surroundings *around = &signal->around;

	if (!fault_may_be_in_guard(signal)) {
		fault->below = keep_below(space, around->below.end);
		fault->stack_block = keep_stack(space, around->stack.start, around->stack.end);
		return;
	}

	uint64_t page = signal->address & ~(PAGE_BYTES - 1);

	fault->guard = region_keep(regions_at(&space->guards, signal->address));
	fault->below = keep_below(space, fault->guard.end ? fault->guard.start : page);
	fault->stack_block = keep_stack(space, fault->guard.end ?: page + PAGE_BYTES, around->at.end);
}

void fault_init(struct fault *fault, const struct signal_event *signal, struct stack *stack,
		const struct space *space, char *file)
{
	const struct surroundings *around = &signal->around;

	*fault = (struct fault){
		.signal = *signal,
		.stack = stack_ref(stack),
		.state = signal->handled ? FAULT_OPEN : FAULT_FATAL,
	};
	fault->signal.header.stack = NULL;
	if (stack->copy && stack->copy->size) {
		fault->has_registers = true;
		memcpy(fault->registers, stack->copy->registers, sizeof(fault->registers));
	}
	if (!around->known || !(around->at.traits & AREA_FILE) || !fault_is_in_mapping(signal))
		free(file);
	else
		fault->file = file;
	if (!around->known) {
		fault->signal.around = (struct surroundings){0};
		return;
	}

	const struct region *live = regions_at(&space->mapped, signal->address);

	fault->live = region_keep(live);
	fault->live_has_twin = live && adjoins_twin(live);
	fault->released = keep_whole(regions_at(&space->released, signal->address), true);
	read_neighbours(fault, space);
	if (stack->copy)
		stack->copy->jumped = signal->address == signal->header.ip;
}

void fault_catch_up(struct fault *fault, const struct space *space)
{
	const struct region *released = regions_at(&space->released, fault->signal.address);

	if (!fault->live.end || fault_is_in_mapping(&fault->signal) || !released ||
	    released->made_by != fault->live.made_by)
		return;
	region_drop(&fault->live);
	region_drop(&fault->released);
	fault->released = keep_whole(released, true);
}

void fault_release(struct fault *fault)
{
	stack_unref(fault->stack);
	region_drop(&fault->released);
	region_drop(&fault->live);
	region_drop(&fault->below);
	region_drop(&fault->guard);
	region_drop(&fault->stack_block);
	free(fault->file);
}
