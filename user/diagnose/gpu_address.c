/* Where a GPU fault's address lies among the ranges of a process, and what follows from that. */
#include "user/diagnose/gpu.h"

#include "user/base/text.h"
#include "user/base/units.h"

/* Thousands of threads overrun together, and the fault that is reported need not be the nearest. */
#define OVERRUN_REACH (2 * MIB)

/* For an underrun, and where an unknown range may lie beside the known one. */
#define SHORT_REACH (64 * KIB)

static void set_range(struct finding *finding, enum gpu_spot spot, const struct region *range)
{
	struct gpu_evidence *gpu = &finding->gpu;

	gpu->spot = spot;
	gpu->range_start = range->start;
	gpu->range_end = range->end;
	gpu->managed = range->flags & GPU_RANGE_MANAGED;
	origin_replace(&finding->mapped, range->made_by);
}

static const struct region *ending_within(const struct regions *set, uint64_t address, uint64_t reach)
{
	const struct region *nearest = NULL;

	for_each_region(region, set, subtract_capped(address, reach), address)
		nearest = region->end <= address ? region : nearest;
	return nearest;
}

static bool find_overrun(const struct regions *set, uint64_t reach, struct finding *finding)
{
	uint64_t address = finding->gpu.event.address;
	const struct region *below = ending_within(set, address, reach), *above = regions_from(set, address);

	if (above && (above->start - address > SHORT_REACH ||
		      (below && address - below->end < above->start - address)))
		above = NULL;
	if (!above && !below)
		return false;
	set_range(finding, above ? GPU_BEFORE_RANGE : GPU_PAST_RANGE, above ?: below);
	finding->cause = CAUSE_OUT_OF_BOUNDS;
	return true;
}

static void blame_free(const struct gpu_ranges *ranges, const struct region *freed, struct finding *finding)
{
	uint64_t address = finding->gpu.event.address;

	set_range(finding, GPU_IN_FREED, freed);
	origin_replace(&finding->freed, freed->changed_by);
	finding->cause = CAUSE_USE_AFTER_UNMAP;
	finding->gpu.beside_live = ending_within(&ranges->reserved, address, WIRE_PAGE) ||
				   ending_within(&ranges->backed, address, WIRE_PAGE);
	finding->certain = !finding->gpu.beside_live && !finding->gpu.lost_calls;
}

/* libcuda reserves far more of the CPU's addresses than it uses, so only what can be read is host memory. */
static bool find_host_memory(const struct space *space, struct finding *finding)
{
	const struct region *region = regions_at(&space->mapped, finding->gpu.event.address);

	if (!region || !(region->flags & VM_READ) ||
	    (region->made_by && starts_with(region->made_by->name, "nvidia")))
		return false;
	set_range(finding, GPU_IN_HOST_MEMORY, region);
	finding->gpu.managed = false;
	return true;
}

static void place_unmapped(const struct process *holder, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	uint64_t address = finding->gpu.event.address;
	const struct region *range = regions_at(&ranges->reserved, address);
	const struct region *freed = regions_at(&ranges->freed, address);

	if (freed && (!range || freed->changed_by->time_ns > range->made_by->time_ns)) {
		blame_free(ranges, freed, finding);
	} else if (range) {
		const struct region *piece = ending_within(&ranges->backed, address, OVERRUN_REACH);

		set_range(finding, GPU_IN_RESERVATION, range);
		if (piece && piece->start >= range->start) {
			set_range(finding, GPU_PAST_RANGE, piece);
			finding->cause = CAUSE_OUT_OF_BOUNDS;
		}
	} else if (!ranges->partial && find_host_memory(holder->space, finding)) {
		finding->cause = CAUSE_WILD_POINTER;
	} else if (!find_overrun(&ranges->reserved, ranges->partial ? SHORT_REACH : OVERRUN_REACH, finding)) {
		finding->gpu.spot = ranges->partial ? GPU_RANGES_PARTIAL : GPU_IN_NO_RANGE;
		finding->cause = ranges->partial ? CAUSE_UNKNOWN : CAUSE_WILD_POINTER;
	}
}

void diagnose_gpu_address(const struct process *holder, struct finding *finding)
{
	const struct gpu_ranges *ranges = &holder->gpu.ranges;
	struct gpu_evidence *gpu = &finding->gpu;
	const struct region *backed = regions_at(&ranges->backed, gpu->event.address);
	const struct region *range = regions_at(&ranges->reserved, gpu->event.address);

	if (finding->kind != KIND_GPU_FAULT || finding->cause == CAUSE_NULL_POINTER ||
	    !gpu->event.has_address || gpu->event.source == GPU_AMD || gpu->refusal == GPU_NOT_THE_PROGRAMS)
		return;
	gpu->lost_calls = holder->lost;
	if (!ranges->used)
		gpu->spot = ranges->partial ? GPU_RANGES_PARTIAL : GPU_NO_RANGES;
	else if (backed || (range && gpu->refusal != GPU_UNMAPPED))
		set_range(finding, GPU_IN_LIVE, range ?: backed);
	else if (gpu->refusal == GPU_UNMAPPED)
		place_unmapped(holder, finding);
}
