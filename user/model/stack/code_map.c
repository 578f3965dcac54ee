#include "user/model/stack/code_map.h"

struct code_map *code_map_ref(struct code_map *map)
{
	if (map)
		map->references++;
	return map;
}

void code_map_unref(struct code_map *map)
{
	if (!map || --map->references)
		return;
	for (size_t i = 0; i < map->count; i++)
		binary_unmap(map->ranges[i].binary);
	free(map->ranges);
	free(map);
}

/* The first range that ends above `address`, or NULL. */
static const struct code_range *first_above(const struct code_map *map, uint64_t address)
{
	size_t count = map ? map->count : 0, low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->ranges[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low < count ? &map->ranges[low] : NULL;
}

const struct code_range *code_map_find(const struct code_map *map, uint64_t address)
{
	const struct code_range *range = first_above(map, address);

	return range && range->start <= address ? range : NULL;
}

static void append_part(struct code_map *map, const struct code_range *range, uint64_t low, uint64_t high)
{
	struct code_range part = *range;

	part.start = larger(range->start, low);
	part.end = smaller(range->end, high);
	if (part.start >= part.end || map->count >= CODE_MAP_CAP)
		return;
	part.file_offset += part.start - range->start;
	binary_map(part.binary);
	map->ranges[map->count++] = part;
}

static void replace(struct code_map **map, uint64_t start, uint64_t end, const struct code_range *with)
{
	struct code_map *old = *map, *new = must_calloc(1, sizeof(*new));
	size_t count = old ? old->count : 0;

	new->references = 1;
	new->ranges = must_calloc(count + 2, sizeof(*new->ranges));
	for (size_t i = 0; i < count; i++)
		append_part(new, &old->ranges[i], 0, start);
	if (with && count + 2 <= CODE_MAP_CAP)
		append_part(new, with, start, end);
	for (size_t i = 0; i < count; i++)
		append_part(new, &old->ranges[i], end, UINT64_MAX);
	*map = new;
	code_map_unref(old);
}

void code_map_add(struct code_map **map, const struct code_range *range)
{
	replace(map, range->start, range->end, range);
}

void code_map_remove(struct code_map **map, uint64_t start, uint64_t end)
{
	const struct code_range *range = first_above(*map, start);

	if (range && range->start < end)
		replace(map, start, end, NULL);
}
