#include "user/model/gpu/ranges.h"

#include "user/model/space/space.h"

static bool put(struct gpu_ranges *ranges, struct regions *set, const struct region *region)
{
	regions_erase(set, region->start, region->end, NULL);

	bool has_room = set->count < GPU_RANGES_CAP && regions_total() < REGIONS_CAP;

	if (has_room)
		regions_insert(set, region);
	ranges->partial |= !has_room;
	ranges->used = true;
	return has_room;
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

static void uncount(struct gpu_ranges *ranges, const struct region *piece, uint64_t time_ns)
{
	if (piece->flags & GPU_RANGE_MANAGED)
		ranges->managed_bytes -= piece->end - piece->start;
	gpu_blocks_unmap(&ranges->blocks, piece->serial, piece->end - piece->start, time_ns);
}

static void erase_backed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, const struct origin *origin)
{
	for_each_region(piece, &ranges->backed, start, end) {
		struct region part = part_of(piece, start, end);

		uncount(ranges, &part, origin->time_ns);
	}
	regions_erase(&ranges->backed, start, end, NULL);
}

static void reserve(struct gpu_ranges *ranges, const struct region *range)
{
	/* What is in the way went without a call, when its descriptor was closed. */
	erase_backed(ranges, range->start, range->end, range->made_by);
	put(ranges, &ranges->reserved, range);
}

static void back(struct gpu_ranges *ranges, const struct region *piece)
{
	regions_erase(&ranges->freed, piece->start, piece->end, NULL);
	erase_backed(ranges, piece->start, piece->end, piece->made_by);
	if (piece->flags & GPU_RANGE_MANAGED)
		ranges->managed_bytes += piece->end - piece->start;
	if (!put(ranges, &ranges->backed, piece))
		uncount(ranges, piece, piece->made_by->time_ns);
}

static void map_block(struct gpu_ranges *ranges, const struct gpu_call *call, struct region *piece)
{
	/* CUDA allocates before it maps anything, so without that this driver's allocations cannot be read.
	 */
	bool adopts = !ranges->blocks.has_allocated && !ranges->partial;
	const struct gpu_block *block = gpu_blocks_map(&ranges->blocks, call, adopts, piece->made_by);
	struct region *range = regions_at(&ranges->reserved, piece->start);

	if (block) {
		piece->serial = block->serial;
		piece->changed_by = block->made_by;
		piece->flags = block->share == GPU_PINNED ? GPU_RANGE_PINNED : 0;
	}
	if (range && range->start == piece->start && range->end == piece->end)
		regions_alter(&ranges->reserved, range, range->end, piece->flags);
	back(ranges, piece);
}

static void unback(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin)
{
	for_each_region(piece, &ranges->backed, start, end)
		remember_free(ranges, part_of(piece, start, end), origin);
	erase_backed(ranges, start, end, origin);
}

/* The driver frees a range only by its exact start, and then all of it. */
static void free_range(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin)
{
	struct region *range = regions_at(&ranges->reserved, call->start);

	if (range && range->start == call->start && !(range->flags & GPU_RANGE_MANAGED)) {
		remember_free(ranges, *range, origin);
		erase_backed(ranges, range->start, range->end, origin);
		regions_delete(&ranges->reserved, range);
	} else if (!range && !call->unconfirmed) {
		uint64_t end = add_capped(call->start, call->bytes ?: SMALL_PAGE_BYTES);
		struct origin *unseen = origin_listed("", true, origin->time_ns);

		remember_free(ranges, (struct region){.start = call->start, .end = end, .made_by = unseen},
			      origin);
		erase_backed(ranges, call->start, end, origin);
		origin_unref(unseen);
	}
}

void gpu_ranges_apply(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin)
{
	struct region region = {
		.start = call->start, .end = add_capped(call->start, call->bytes), .made_by = origin};

	if (call->out_of_memory || call->start == UINT64_MAX)
		return;
	if (call->call == CALL_GPU_ALLOCATE || call->call == CALL_GPU_PIN)
		gpu_blocks_add(&ranges->blocks, call, origin);
	else if (call->call == CALL_GPU_FREE)
		free_range(ranges, call, origin);
	else if (call->call == CALL_GPU_RESERVE && call->bytes)
		reserve(ranges, &region);
	else if (call->call == CALL_GPU_MAP && call->bytes)
		map_block(ranges, call, &region);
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
		erase_backed(ranges, part.start, part.end, origin);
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
	ranges->history = ranges->history ?: must_calloc(1, sizeof(*ranges->history));
	curve_add(ranges->history, time_ns, gpu_ranges_held(ranges));
}

void gpu_ranges_clear(struct gpu_ranges *ranges)
{
	regions_clear(&ranges->reserved);
	regions_clear(&ranges->backed);
	regions_clear(&ranges->freed);
	gpu_blocks_clear(&ranges->blocks);
	if (ranges->history)
		curve_release(ranges->history);
	free(ranges->history);
	*ranges = (struct gpu_ranges){0};
}
