#include "user/symbols/runtime/tally.h"

#define SLOT_BITS 14
#define SLOTS (1U << SLOT_BITS)
#define MOST_PROBES 32
#define MOST_NAMED 128

struct tally {
	struct tally_entry slots[SLOTS];
};

struct tally *tally_new(void)
{
	return must_calloc(1, sizeof(struct tally));
}

/* Its own, or the free one that would be. */
static struct tally_entry *slot_of(struct tally *tally, uint64_t key)
{
	uint64_t first = key * 0x9e3779b97f4a7c15ULL >> (64 - SLOT_BITS);

	for (size_t i = 0; key && i < MOST_PROBES; i++) {
		struct tally_entry *entry = &tally->slots[(first + i) % SLOTS];

		if (!entry->key || entry->key == key)
			return entry;
	}
	return NULL;
}

struct tally_entry *tally_find(struct tally *tally, uint64_t key)
{
	struct tally_entry *entry = slot_of(tally, key);

	if (entry)
		entry->key = key;
	return entry;
}

struct tally_entry *tally_known(struct tally *tally, uint64_t key)
{
	struct tally_entry *entry = slot_of(tally, key);

	return entry && entry->key ? entry : NULL;
}

static int biggest_entry_first(const void *first, const void *second)
{
	const struct tally_entry *a = first, *b = second;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int biggest_type_first(const void *first, const void *second)
{
	const struct census_type *a = first, *b = second;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

void tally_finish(const struct tally *tally, type_namer *name_of, void *context, struct census *census)
{
	auto_free struct tally_entry *entries = must_resize(NULL, SLOTS, sizeof(*entries));
	struct census_type types[MOST_NAMED] = {0};
	size_t count = 0, named = 0;

	census->total_bytes = 0;
	for (const struct tally_entry *entry = tally->slots; entry < tally->slots + SLOTS; entry++) {
		if (entry->bytes)
			entries[count++] = *entry;
		census->total_bytes = add_capped(census->total_bytes, entry->bytes);
	}
	qsort(entries, count, sizeof(*entries), biggest_entry_first);
	for (size_t i = 0; i < smaller(count, MOST_NAMED); i++) {
		struct census_type *fresh = &types[named], *same = types;

		name_of(context, &entries[i], fresh->name, sizeof(fresh->name));
		if (!fresh->name[0])
			continue;
		while (strcmp(same->name, fresh->name) != 0)
			same++;
		same->bytes = add_capped(same->bytes, entries[i].bytes);
		if (same == fresh)
			named++;
		else
			*fresh = (struct census_type){0};
	}
	qsort(types, named, sizeof(*types), biggest_type_first);
	memcpy(census->types, types, sizeof(census->types));
}
