/*
 * Objects lie end to end, so each header leads to the next. The tables that say where one begins are not
 * described for every collector. So a window is entered from an object that is known, if that is near, or
 * else from the nearest header before it. Data can look like a header, and the collector may be moving
 * things, so a window counts only if every header in it, and a few more, lead to one another.
 */
#include "user/symbols/runtime/jvm/objects.h"

#define WORD sizeof(uint64_t)
#define OBJECTS_BEYOND 3
#define MOST_HOPS 24
#define MOST_FALSE_STARTS 16
#define MOST_STRANGERS 16
#define LONGEST_SEARCH (16 * MIB)

static bool load(struct jvm_walk *walk, uint64_t from, uint64_t to)
{
	to = smaller(to, walk->space.top);
	walk->from = walk->to = 0;
	if (from >= to || !walk_budget_left(walk))
		return false;
	walk->copied += to - from + 2 * COST_OF_A_READ;
	if (!inspect_unswapped(walk->classes.inspection, from, walk->bytes, to - from))
		return false;
	walk->from = from;
	walk->to = to;
	return true;
}

static inline bool copy_out(struct jvm_walk *walk, uint64_t address, void *out, size_t size)
{
	if (address < walk->from || address + size > walk->to)
		if (!load(walk, address, address + MARGIN_BYTES) || address + size > walk->to)
			return false;
	memcpy(out, walk->bytes + (address - walk->from), size);
	return true;
}

static struct jvm_object object_at(struct jvm_walk *walk, uint64_t address)
{
	struct jvm_classes *classes = &walk->classes;
	uint64_t header[2] = {0};
	uint32_t length = 0;

	if (!copy_out(walk, address, header, WORD) ||
	    (classes->header_size > WORD && !copy_out(walk, address + WORD, header + 1, WORD)))
		return (struct jvm_object){0};

	struct tally_entry *klass = jvm_class_of(classes, header, walk_budget_left(walk));
	uint32_t offset = klass ? jvm_length_offset(classes, klass) : 0;

	if (!klass || (offset && !copy_out(walk, address + offset, &length, sizeof(length))) ||
	    length > INT32_MAX)
		return (struct jvm_object){0};

	uint64_t size = jvm_object_size(classes, klass, length);

	return (struct jvm_object){size ? klass : NULL, size};
}

void jvm_walk_enter(struct jvm_walk *walk, const struct jvm_space *space)
{
	walk->space = *space;
	walk->known_start = space->bottom;
	walk->ended_in_large = true;
	walk->from = walk->to = 0;
}

struct jvm_object jvm_walk_first(struct jvm_walk *walk)
{
	return object_at(walk, walk->space.bottom);
}

static void add_share(struct jvm_walk *walk, struct tally_entry *klass, uint64_t bytes)
{
	if (!walk->share_count || walk->shares[walk->share_count - 1].klass != klass)
		walk->shares[walk->share_count++] = (struct jvm_share){klass, 0};
	walk->shares[walk->share_count - 1].bytes += bytes;
}

/* `beyond` objects past the end must parse too. */
static bool parse_from(struct jvm_walk *walk, uint64_t at, uint64_t start, uint64_t end, unsigned beyond)
{
	uint64_t last = at, last_size = 0;

	walk->share_count = 0;
	while (at < walk->space.top && (at < end || beyond--)) {
		struct jvm_object object = object_at(walk, at);

		if (!object.klass || object.size > walk->space.top - at)
			return false;
		if (at < end && at + object.size > start) {
			add_share(walk, object.klass, smaller(at + object.size, end) - larger(at, start));
			last = at;
			last_size = object.size;
		}
		at += object.size;
	}
	walk->known_start = last;
	walk->ended_in_large = last_size > WINDOW_BYTES;
	return true;
}

/* Over large arrays, that is far less to read than a search. Returns whether the start is in reach. */
static bool hop_toward(struct jvm_walk *walk, uint64_t start)
{
	uint64_t allowed = walk->copied + MOST_HOPS * (MARGIN_BYTES + 2 * COST_OF_A_READ);
	uint64_t small_run = 0;

	if (start - walk->known_start <= WINDOW_BYTES)
		return true;
	while (walk->ended_in_large && walk->copied < allowed && small_run < 2 * MARGIN_BYTES) {
		struct jvm_object object = object_at(walk, walk->known_start);

		if (!object.klass)
			return false;
		if (walk->known_start + object.size > start)
			return true;
		walk->known_start += object.size;
		small_run = object.size < MARGIN_BYTES ? small_run + object.size : 0;
	}
	return false;
}

/* Only a few words that name a class not yet seen are followed up, as each takes a read. */
static bool may_be_header(struct jvm_walk *walk, uint64_t address, unsigned *strangers)
{
	struct jvm_classes *classes = &walk->classes;
	uint64_t header[2], reads = classes->reads;

	if (address + sizeof(header) > walk->to)
		return false;
	memcpy(header, walk->bytes + (address - walk->from), sizeof(header));
	if (!jvm_may_be_mark(classes, header[0], false))
		return false;

	bool is_class = jvm_class_of(
		classes, header, *strangers < MOST_STRANGERS && jvm_may_be_mark(classes, header[0], true));

	*strangers += classes->reads != reads;
	return is_class;
}

static bool search_back(struct jvm_walk *walk, uint64_t start, uint64_t end)
{
	uint64_t lowest = larger(walk->known_start, subtract_capped(start, LONGEST_SEARCH));
	unsigned false_starts = 0, strangers = 0;

	for (uint64_t at = start; at >= lowest && false_starts < MOST_FALSE_STARTS; at -= WORD) {
		if ((at < walk->from || at >= walk->to) &&
		    !load(walk, larger(lowest, subtract_capped(at, WINDOW_BYTES)), at + 2 * WORD))
			return false;
		if (at != walk->known_start && !may_be_header(walk, at, &strangers))
			continue;
		if (parse_from(walk, at, start, end, OBJECTS_BEYOND))
			return true;
		false_starts++;
	}
	return false;
}

bool jvm_walk_window(struct jvm_walk *walk, uint64_t start, uint64_t end)
{
	bool is_in_reach = hop_toward(walk, start);

	if (is_in_reach) {
		struct jvm_object object = object_at(walk, walk->known_start);

		/* An array's elements need not be read. */
		if (object.klass && walk->known_start + object.size >= end)
			return parse_from(walk, walk->known_start, start, end, 1);
	}
	if (!load(walk, larger(walk->known_start, subtract_capped(start, MARGIN_BYTES)), end + MARGIN_BYTES))
		return false;
	return (is_in_reach && parse_from(walk, walk->known_start, start, end, 1)) ||
	       search_back(walk, start, end);
}
