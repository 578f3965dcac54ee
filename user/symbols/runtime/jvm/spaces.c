#include "user/symbols/runtime/jvm/spaces.h"

#include "user/symbols/runtime/jvm/tables.h"

#define ADDRESSES_END (1ULL << 47)
#define MOST_REGIONS (1U << 24)
#define REGION_BYTES 256

/* The bits of a G1 region's tag that all known versions agree on. A free one has none. */
#define TAG_FOLLOWS 1 /* a survivor region, or a later one of a humongous object */
#define TAG_YOUNG 2
#define TAG_HUMONGOUS 4

static void add(struct jvm_spaces *spaces, struct jvm_space space)
{
	if (spaces->count < MOST_SPACES && space.bottom && space.bottom < space.top &&
	    space.top < ADDRESSES_END && (space.bottom | space.top) % sizeof(uint64_t) == 0)
		spaces->each[spaces->count++] = space;
}

static void add_region(const struct inspection *inspection, const struct jvm_g1_layout *g1, uint64_t address,
		       struct jvm_spaces *spaces)
{
	unsigned char region[REGION_BYTES];
	size_t size = larger(larger(g1->bottom, g1->top), g1->tag) + sizeof(uint64_t);
	struct jvm_space space;
	uint32_t tag;

	if (!address || size > sizeof(region) || !inspect_memory(inspection, address, region, size))
		return;
	memcpy(&space.bottom, region + g1->bottom, sizeof(space.bottom));
	memcpy(&space.top, region + g1->top, sizeof(space.top));
	memcpy(&tag, region + g1->tag, sizeof(tag));
	space.kind = tag & TAG_HUMONGOUS ? SPACE_HUMONGOUS : tag == TAG_YOUNG ? SPACE_EDEN : SPACE_SURVIVED;
	if (tag && !(tag & TAG_HUMONGOUS && tag & TAG_FOLLOWS))
		add(spaces, space);
}

static void add_regions(const struct inspection *inspection, const struct jvm_g1_layout *g1, uint64_t heap,
			struct jvm_spaces *spaces)
{
	uint64_t table = heap + g1->manager + g1->table,
		 regions = inspect_word(inspection, table + g1->regions);
	uint64_t count = smaller(inspect_word(inspection, table + g1->count), MOST_REGIONS);

	spaces->weight = (count + MOST_SPACES - 1) / MOST_SPACES;
	for (uint64_t first = 0; first < count; first += spaces->weight) {
		uint64_t index = first + jvm_scatter(first) % spaces->weight;

		if (index < count)
			add_region(inspection, g1,
				   inspect_word(inspection, regions + index * sizeof(uint64_t)), spaces);
	}
}

/* `owner` is what the offsets of the two generations count from. */
static void add_generations(const struct inspection *inspection, const struct jvm_generations *layout,
			    uint64_t owner, struct jvm_spaces *spaces)
{
	uint64_t young = inspect_word(inspection, owner + layout->young);
	uint64_t old = inspect_word(inspection, owner + layout->old);
	const uint64_t pointers[] = {young + layout->eden, young + layout->survivors, old + layout->tenured};

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		uint64_t space = inspect_word(inspection, pointers[i]);

		add(spaces, (struct jvm_space){inspect_word(inspection, space + layout->bottom),
					       inspect_word(inspection, space + layout->top),
					       i ? SPACE_SURVIVED : SPACE_EDEN});
	}
}

struct jvm_spaces *jvm_spaces_read(const struct inspection *inspection, const struct jvm_heap_layout *layout)
{
	struct jvm_spaces *spaces = must_calloc(1, sizeof(*spaces));
	uint64_t heap = inspect_word(inspection, inspection->base + layout->heap);

	spaces->weight = 1;
	if (!heap)
		return spaces;
	spaces->has_collected = jvm_read_int(inspection, heap + layout->collections);
	if (jvm_read_switch(inspection, layout->g1.is_used))
		add_regions(inspection, &layout->g1, heap, spaces);
	else if (jvm_read_switch(inspection, layout->serial.is_used))
		add_generations(inspection, &layout->serial, heap, spaces);
	else if (jvm_read_switch(inspection, layout->parallel.is_used))
		add_generations(inspection, &layout->parallel, inspection->base, spaces);
	return spaces;
}
