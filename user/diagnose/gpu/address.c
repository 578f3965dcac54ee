/* Where a GPU fault's address lies among the ranges of a process, and what follows from that. */
#include "user/diagnose/gpu/gpu.h"

/* Thousands of threads overrun together, and the fault that is reported need not be the nearest. */
#define OVERRUN_REACH (2 * MIB)

#define UNDERRUN_REACH (64 * KIB)

static void set_range(struct finding *finding, enum gpu_spot spot, const struct region *range)
{
	struct gpu_evidence *gpu = &finding->gpu;

	gpu->spot = spot;
	gpu->range_start = range->start;
	gpu->range_end = range->end;
	gpu->memory = spot == GPU_IN_HOST_MEMORY	 ? GPU_HOST_MEMORY
		      : range->flags & GPU_RANGE_MANAGED ? GPU_MANAGED_MEMORY
		      : range->flags & GPU_RANGE_PINNED	 ? GPU_PINNED_MEMORY
							 : GPU_DEVICE_MEMORY;
	origin_replace(&finding->origins[DEED_MAPPED], range->made_by);
}

static const struct region *ending_within(const struct regions *set, uint64_t address, uint64_t reach)
{
	const struct region *nearest = NULL;

	for_each_region(region, set, subtract_capped(address, reach), address)
		nearest = region->end <= address ? region : nearest;
	return nearest;
}

/* A program cleans up after a fault, and that can come before the fault's report is complete. */
static bool came_after_fault(const struct origin *call, const struct finding *finding)
{
	return finding->gpu.noticed_ns && call->time_ns > finding->gpu.noticed_ns;
}

static uint64_t distance_to(const struct region *range, uint64_t address)
{
	return address < range->start ? range->start - address : address - range->end;
}

/* The nearer of `found` and the ranges of `set` that an overrun could have come from. */
static const struct region *find_beside(const struct regions *set, bool freed_later,
					const struct region *found, const struct finding *finding)
{
	uint64_t address = finding->gpu.event.address;

	for_each_region(range, set, subtract_capped(address, OVERRUN_REACH),
			add_capped(address, UNDERRUN_REACH + 1)) {
		if (came_after_fault(range->made_by, finding) ||
		    (freed_later && !came_after_fault(range->changed_by, finding)))
			continue;
		if ((address < range->start || address >= range->end) &&
		    (!found || distance_to(range, address) < distance_to(found, address)))
			found = range;
	}
	return found;
}

static const struct region *find_live_beside(const struct gpu_ranges *ranges, const struct finding *finding)
{
	return find_beside(&ranges->freed, true, find_beside(&ranges->reserved, false, NULL, finding),
			   finding);
}

/* libcuda reserves far more of the CPU's addresses than it uses, so only what can be read is host memory. */
static const struct region *host_memory_at(const struct space *space, uint64_t address)
{
	const struct region *region = regions_at(&space->mapped, address);

	if (!region || !(region->flags & VM_READ) ||
	    (region->made_by && starts_with(region->made_by->name, "nvidia")))
		return NULL;
	return region;
}

static void blame_free(const struct process *holder, const struct region *freed, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	struct gpu_evidence *gpu = &finding->gpu;
	uint64_t address = gpu->event.address;
	const struct region *host = host_memory_at(holder->space, address),
			    *live = find_live_beside(ranges, finding);

	set_range(finding, GPU_IN_FREED, freed);
	origin_replace(&finding->origins[DEED_FREED], freed->changed_by);
	finding->cause = CAUSE_USE_AFTER_UNMAP;
	gpu->beside_live = live || ending_within(&ranges->backed, address, OVERRUN_REACH);
	/* Host memory from before the free had been registered with CUDA, and is what was released. */
	gpu->host_memory_since =
		host && (!host->made_by || host->made_by->time_ns >= freed->changed_by->time_ns);
	finding->certain =
		!gpu->beside_live && !gpu->host_memory_since && !gpu->lost_calls && holder->space->tracked;
}

static void place_in_reservation(const struct gpu_ranges *ranges, const struct region *range,
				 struct finding *finding)
{
	const struct region *piece =
		ending_within(&ranges->backed, finding->gpu.event.address, OVERRUN_REACH);

	set_range(finding, GPU_IN_RESERVATION, range);
	if (piece && piece->start >= range->start && !came_after_fault(piece->made_by, finding)) {
		set_range(finding, GPU_PAST_RANGE, piece);
		finding->cause = CAUSE_OUT_OF_BOUNDS;
	}
}

/* While some ranges are unknown, the address may be in one of those, whatever lies beside it. */
static void place_outside_ranges(const struct process *holder, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	uint64_t address = finding->gpu.event.address;
	const struct region *host = host_memory_at(holder->space, address),
			    *live = find_live_beside(ranges, finding);
	const struct region *freed = find_beside(&ranges->freed, false, NULL, finding);

	if (host && !ranges->partial) {
		set_range(finding, GPU_IN_HOST_MEMORY, host);
		finding->cause = CAUSE_WILD_POINTER;
	} else if (live) {
		set_range(finding, address < live->start ? GPU_BEFORE_RANGE : GPU_PAST_RANGE, live);
		finding->cause = ranges->partial ? CAUSE_UNKNOWN : CAUSE_OUT_OF_BOUNDS;
	} else if (ranges->partial) {
		finding->gpu.spot = GPU_RANGES_PARTIAL;
	} else if (freed) {
		set_range(finding, GPU_NEAR_FREED, freed);
		origin_replace(&finding->origins[DEED_FREED], freed->changed_by);
	} else {
		finding->gpu.spot = GPU_IN_NO_RANGE;
		finding->cause = CAUSE_WILD_POINTER;
	}
}

static void place_unmapped(const struct process *holder, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	uint64_t address = finding->gpu.event.address;
	const struct region *range = regions_at(&ranges->reserved, address);
	const struct region *freed = regions_at(&ranges->freed, address);

	if (range && came_after_fault(range->made_by, finding))
		range = NULL;
	if (freed && came_after_fault(freed->changed_by, finding))
		set_range(finding, GPU_IN_FREED_LATER, freed);
	else if (freed && (!range || freed->changed_by->time_ns > range->made_by->time_ns))
		blame_free(holder, freed, finding);
	else if (range)
		place_in_reservation(ranges, range, finding);
	else
		place_outside_ranges(holder, finding);
}

void diagnose_gpu_address(const struct process *holder, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	struct gpu_evidence *gpu = &finding->gpu;
	const struct region *backed = regions_at(&ranges->backed, gpu->event.address);
	const struct region *range = regions_at(&ranges->reserved, gpu->event.address);

	if (finding->kind != KIND_GPU_FAULT || finding->cause == CAUSE_NULL_POINTER ||
	    !gpu->event.has_address || !gpu_event_is_nvidias(&gpu->event) ||
	    gpu->refusal == GPU_NOT_THE_PROGRAMS)
		return;
	gpu->lost_calls = holder->lost;
	if (!ranges->used)
		gpu->spot = ranges->partial ? GPU_RANGES_PARTIAL : GPU_NO_RANGES;
	else if (backed || (range && gpu->refusal != GPU_UNMAPPED))
		set_range(finding, GPU_IN_LIVE, range ?: backed);
	else if (gpu->refusal == GPU_UNMAPPED)
		place_unmapped(holder, finding);
	if ((gpu->spot == GPU_IN_LIVE || gpu->spot == GPU_IN_RESERVATION) &&
	    finding->origins[DEED_MAPPED]->time_ns < ranges->opened_ns)
		gpu->spot = GPU_IN_EARLIER_SPACE;
}
