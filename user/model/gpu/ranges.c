#include "user/model/gpu/ranges.h"

#include "user/model/space/space.h"

static void put(struct gpu_ranges *ranges, struct regions *set, const struct region *region)
{
	regions_erase(set, region->start, region->end, NULL);
	if (set->count < GPU_RANGES_CAP && regions_total() < REGIONS_CAP)
		regions_insert(set, region);
	else
		ranges->partial = true;
	ranges->used = true;
}

static void remember_free(struct gpu_ranges *ranges, struct region freed, struct origin *origin)
{
	freed.changed_by = origin;
	freed.serial = ++ranges->frees;
	put(ranges, &ranges->freed, &freed);
	ranges->partial |= regions_keep_latest(&ranges->freed, GPU_FREED_CAP, ranges->frees);
}

static struct region part_of(const struct region *region, uint64_t start, uint64_t end)
{
	struct region part = *region;

	part.start = larger(start, region->start);
	part.end = smaller(end, region->end);
	return part;
}

static void reserve(struct gpu_ranges *ranges, const struct region *range)
{
	/* What is in the way went without a call, when its descriptor was closed. */
	regions_erase(&ranges->backed, range->start, range->end, NULL);
	put(ranges, &ranges->reserved, range);
}

static void back(struct gpu_ranges *ranges, const struct region *piece)
{
	regions_erase(&ranges->freed, piece->start, piece->end, NULL);
	put(ranges, &ranges->backed, piece);
}

static void unback(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin)
{
	for_each_region(piece, &ranges->backed, start, end)
		remember_free(ranges, part_of(piece, start, end), origin);
	regions_erase(&ranges->backed, start, end, NULL);
}

/* The driver frees a range only by its exact start, and then all of it. */
static void free_range(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin)
{
	struct region *range = regions_at(&ranges->reserved, call->start);

	if (range && range->start == call->start && !(range->flags & GPU_RANGE_MANAGED)) {
		remember_free(ranges, *range, origin);
		regions_erase(&ranges->backed, range->start, range->end, NULL);
		regions_delete(&ranges->reserved, range);
	} else if (!range && !call->unconfirmed) {
		uint64_t end = add_capped(call->start, call->bytes ?: SMALL_PAGE_BYTES);
		struct origin *unseen = origin_listed("", true, origin->time_ns);

		remember_free(ranges, (struct region){.start = call->start, .end = end, .made_by = unseen},
			      origin);
		regions_erase(&ranges->backed, call->start, end, NULL);
		origin_unref(unseen);
	}
}

void gpu_ranges_apply(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin)
{
	struct region region = {
		.start = call->start, .end = add_capped(call->start, call->bytes), .made_by = origin};

	if (call->out_of_memory || call->start == UINT64_MAX)
		return;
	if (call->call == CALL_GPU_FREE)
		free_range(ranges, call, origin);
	else if (call->call == CALL_GPU_RESERVE && call->bytes)
		reserve(ranges, &region);
	else if (call->call == CALL_GPU_MAP && call->bytes)
		back(ranges, &region);
	else if (call->call == CALL_GPU_UNMAP && call->bytes)
		unback(ranges, region.start, region.end, origin);
}

void gpu_ranges_unmap_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin)
{
	for (uint64_t at = start; at < end;) {
		const struct region *range = regions_from(&ranges->reserved, at);

		if (!range || range->start >= end)
			return;

		struct region part = part_of(range, at, end);

		at = part.end;
		if (!(part.flags & GPU_RANGE_MANAGED))
			continue;
		remember_free(ranges, part, origin);
		regions_erase(&ranges->reserved, part.start, part.end, NULL);
		regions_erase(&ranges->backed, part.start, part.end, NULL);
	}
}

void gpu_ranges_map_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin)
{
	const struct region *there = regions_at(&ranges->reserved, start);
	struct region range = {.start = start, .end = end, .flags = GPU_RANGE_MANAGED, .made_by = origin};

	/* The same mmap also gives the CPU a view of a semaphore pool, which an ioctl made and will free. */
	if (start >= end || (there && there->start == start && there->end == end))
		return;
	reserve(ranges, &range);
	back(ranges, &range);
}

void gpu_ranges_sample(struct gpu_ranges *ranges, uint64_t time_ns)
{
	if (!ranges->history) {
		ranges->history = must_calloc(1, sizeof(*ranges->history));
		regions_keep_totals(&ranges->backed, &ranges->history->totals);
	}
	curve_add(&ranges->history->curve, time_ns, ranges->history->totals.bytes);
}

void gpu_ranges_clear(struct gpu_ranges *ranges)
{
	regions_clear(&ranges->reserved);
	regions_clear(&ranges->backed);
	regions_clear(&ranges->freed);
	if (ranges->history)
		curve_release(&ranges->history->curve);
	free(ranges->history);
	*ranges = (struct gpu_ranges){0};
}
