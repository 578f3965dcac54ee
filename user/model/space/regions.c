#include "user/model/space/regions.h"

static size_t total;

static int compare(const struct region *a, const struct region *b)
{
	return (a->start > b->start) - (a->start < b->start);
}

/* NOLINTNEXTLINE: libbsd's code */
RB_GENERATE_INTERNAL(region_tree, region, link, compare, __attribute__((unused)) static)

/* `sign` is 1 or -1. */
static void count_in(struct region_totals *totals, const struct region *region, uint64_t sign)
{
	if (!totals)
		return;

	uint64_t bytes = sign * (region->end - region->start);

	totals->bytes += bytes;
	totals->data += is_data(region->flags) ? bytes : 0;
	totals->locked += region->flags & VM_LOCKED ? bytes : 0;
	if (region->flags & REGION_TOUCH)
		totals->touched += sign * region->made_by->touched_bytes;
}

void regions_keep_totals(struct regions *regions, struct region_totals *totals)
{
	*totals = (struct region_totals){0};
	regions->totals = totals;
	for_each_region(region, regions, 0, UINT64_MAX)
		count_in(totals, region, 1);
}

void regions_alter(struct regions *regions, struct region *region, uint64_t end, uint64_t flags)
{
	count_in(regions->totals, region, -1);
	region->end = end;
	region->flags = flags;
	count_in(regions->totals, region, 1);
}

struct region *regions_from(const struct regions *regions, uint64_t address)
{
	struct region *node = RB_ROOT(&regions->tree), *found = NULL;

	while (node) {
		if (node->end > address) {
			found = node;
			node = RB_LEFT(node, link);
		} else {
			node = RB_RIGHT(node, link);
		}
	}
	return found;
}

struct region *regions_at(const struct regions *regions, uint64_t address)
{
	struct region *region = regions_from(regions, address);

	return region && region->start <= address ? region : NULL;
}

struct region *regions_last(const struct regions *regions)
{
	return RB_MAX(region_tree, (struct region_tree *)&regions->tree);
}

struct region *region_next(const struct region *region)
{
	return RB_NEXT(region_tree, NULL, (struct region *)region);
}

struct region *region_previous(const struct region *region)
{
	return RB_PREV(region_tree, NULL, (struct region *)region);
}

struct region region_keep(const struct region *region)
{
	if (!region)
		return (struct region){0};
	origin_ref(region->made_by);
	origin_ref(region->changed_by);
	origin_ref(region->cut_by);
	return *region;
}

void region_drop(struct region *region)
{
	origin_unref(region->made_by);
	origin_unref(region->changed_by);
	origin_unref(region->cut_by);
	*region = (struct region){0};
}

struct region *regions_insert(struct regions *regions, const struct region *region)
{
	struct region *copy = must_resize(NULL, 1, sizeof(*copy));

	*copy = region_keep(region);
	RB_INSERT(region_tree, &regions->tree, copy);
	count_in(regions->totals, copy, 1);
	regions->count++;
	total++;
	return copy;
}

void regions_split(struct regions *regions, uint64_t address, struct origin *cut_by)
{
	struct region *lower = regions_at(regions, address);

	if (!lower || lower->start == address)
		return;

	struct region upper = *lower;

	upper.start = address;
	upper.cut_by = cut_by;
	upper.apart = false;
	regions_alter(regions, lower, address, lower->flags);
	regions_insert(regions, &upper);
}

void regions_delete(struct regions *regions, struct region *region)
{
	RB_REMOVE(region_tree, &regions->tree, region);
	count_in(regions->totals, region, -1);
	regions->count--;
	total--;
	region_drop(region);
	free(region);
}

void regions_erase(struct regions *regions, uint64_t start, uint64_t end, struct origin *cut_by)
{
	struct region *region = regions_from(regions, start);

	if (start >= end || !region || region->start >= end)
		return;
	if (region->start < start) {
		regions_split(regions, start, cut_by);
		region = region_next(region);
	}
	while (region && region->start < end) {
		if (region->end > end)
			regions_split(regions, end, cut_by);

		struct region *next = region_next(region);

		regions_delete(regions, region);
		region = next;
	}
}

void regions_clear(struct regions *regions)
{
	regions_erase(regions, 0, UINT64_MAX, NULL);
}

size_t regions_total(void)
{
	return total;
}

bool regions_keep_latest(struct regions *regions, size_t cap, uint32_t latest_serial)
{
	if (regions->count <= cap)
		return false;
	for (struct region *old = regions_from(regions, 0), *next; old; old = next) {
		next = region_next(old);
		if (latest_serial - old->serial >= cap / 4)
			regions_delete(regions, old);
	}
	return true;
}
