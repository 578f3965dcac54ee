#include "user/diagnose/holders/charges.h"

#include "user/model/space/calls.h"

#define MAP_32BIT_START GIB
#define MAP_32BIT_END (2 * GIB)

uint64_t resource_used(const struct finding *finding)
{
	if (finding->kind == KIND_OOM_KILL)
		return finding->oom.anon + finding->oom.shmem +
		       (finding->filling.mechanism == MECHANISM_PAGE_TABLES ? finding->oom.extras.page_tables
									    : 0);
	if (finding->filling.mechanism == MECHANISM_PAGE_TABLES)
		return 0;
	if (finding->cause == CAUSE_CGROUP_MEMORY || finding->cause == CAUSE_MACHINE_MEMORY)
		return finding->limit.usage.resident;
	if (finding->kind != KIND_MAP_FAILED && finding->kind != KIND_NEAR_LIMIT)
		return 0;
	return finding->cause == CAUSE_OVERCOMMIT || finding->cause == CAUSE_HUGETLB ? 0
										     : finding->limit.used;
}

const struct origin *answerable_call(const struct region *region, enum resource resource)
{
	switch (resource) {
	case RESOURCE_MAPPINGS:
		return region->cut_by ?: region->made_by;
	case RESOURCE_DATA:
		return is_data(region->flags) ? region->changed_by ?: region->made_by : NULL;
	case RESOURCE_LOCKED:
		return region->flags & VM_LOCKED ? region->changed_by ?: region->made_by : NULL;
	case RESOURCE_HUGE_PAGES:
		return region->flags & VM_HUGETLB ? region->made_by : NULL;
	case RESOURCE_GPU_MEMORY:
		return region->changed_by ?: region->made_by;
	case RESOURCE_ADDRESSES:
	case RESOURCE_RESIDENT:
	case RESOURCE_GPU_ADDRESSES:
		return region->made_by;
	case RESOURCE_NONE:
		break;
	}
	return NULL;
}

const struct regions *resource_regions(const struct process *process, enum resource resource)
{
	if (resource == RESOURCE_GPU_MEMORY)
		return &process->gpu.ranges.backed;
	if (resource == RESOURCE_GPU_ADDRESSES)
		return &process->gpu.ranges.reserved;
	return resource == RESOURCE_RESIDENT ? &process->space->touched : &process->space->mapped;
}

struct charges sites_charge(const struct regions *regions, enum resource resource, uint64_t window_end)
{
	uint64_t window_start = window_end == MAP_32BIT_END ? MAP_32BIT_START : 0;
	struct charges charges = {resource, must_calloc(regions->count, sizeof(struct charge)), 0};
	struct charge *last = NULL;

	for_each_region(region, regions, window_start, window_end) {
		const struct origin *origin = answerable_call(region, resource);

		if (!origin)
			continue;

		/* Where bytes ran out, "mappings" counts calls, however the kernel merged or split them. */
		bool continues = resource == RESOURCE_MAPPINGS ? !space_starts_mapping(region)
							       : last && last->origin == origin;

		if (!last || !continues) {
			last = &charges.charge[charges.count++];
			*last = (struct charge){.origin = origin, .mappings = resource != RESOURCE_RESIDENT};
		}
		last->bytes +=
			resource == RESOURCE_RESIDENT ? origin->touched_bytes : region->end - region->start;
		if (resource == RESOURCE_ADDRESSES && origin->reservation && !(region->flags & PROTECTION))
			last->unused += region->end - region->start;
	}
	return charges;
}

static bool block_counts(const struct gpu_blocks *blocks, const struct gpu_block *block,
			 const struct finding *refusal)
{
	const struct card_filling *card = &refusal->card;

	if ((block->share == GPU_PINNED) != (refusal->limit.request.call == CALL_GPU_PIN))
		return false;
	if (block->share == GPU_PINNED || card->is_only)
		return true;
	return card->uuid[0] ? strcmp(blocks->shares[block->share].uuid, card->uuid) == 0 : !card->of_managed;
}

struct charges sites_charge_gpu(const struct gpu_ranges *ranges, const struct finding *refusal)
{
	size_t most = HASH_COUNT(ranges->blocks.all) + ranges->backed.count;
	struct charges charges = {RESOURCE_GPU_MEMORY, must_calloc(most, sizeof(struct charge)), 0};

	for (const struct gpu_block *block = ranges->blocks.all; block; block = block->hh.next)
		if (block_counts(&ranges->blocks, block, refusal))
			charges.charge[charges.count++] =
				(struct charge){block->made_by, block->bytes, .mappings = 1};
	for_each_region(range, &ranges->backed, 0, refusal->card.of_managed ? UINT64_MAX : 0)
		if (range->flags & GPU_RANGE_MANAGED)
			charges.charge[charges.count++] =
				(struct charge){range->made_by, range->end - range->start, .mappings = 1};
	return charges;
}
