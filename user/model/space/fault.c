#include "user/model/space/fault.h"

static bool adjoins_twin(const struct region *region)
{
	const struct region *below = region_previous(region), *above = region_next(region);

	return (below && below->end == region->start && below->made_by == region->made_by) ||
	       (above && above->start == region->end && above->made_by == region->made_by);
}

/* The kernel may have merged a stack with whatever lies above it. */
static uint64_t extent_from(const struct space *space, const struct area *area)
{
	const struct region *first = regions_at(&space->mapped, area->start);
	uint64_t end = area->start;

	if (!first || first->made_by->call == CALL_NONE)
		return area->end - area->start;
	for_each_region(region, &space->mapped, area->start, area->end) {
		if (region->made_by != first->made_by)
			break;
		end = region->end < area->end ? region->end : area->end;
	}
	return end - area->start;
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
	fault->released = region_keep(regions_at(&space->released, signal->address));
	fault->below =
		region_keep(around->below.end ? regions_at(&space->mapped, around->below.end - 1) : NULL);
	fault->stack_bytes = extent_from(space, &around->stack);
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
	fault->released = region_keep(released);
}

void fault_release(struct fault *fault)
{
	stack_unref(fault->stack);
	region_drop(&fault->released);
	region_drop(&fault->live);
	region_drop(&fault->below);
	free(fault->file);
}
