/*
 * Bytes by class in a live JVM's heap. The spaces are laid end to end and cut into equal strides, and one
 * window of each stride stands for all of it. In a small heap the windows are the strides.
 */
#include "user/symbols/runtime/jvm/objects.h"
#include "user/symbols/runtime/jvm/tables.h"

#define MOST_WINDOWS 384
#define BUDGET (40 * MIB)

/* With more of it unreadable, what is left may not be like the rest. */
#define MOST_LOST_PERCENT 30

/* Before this version a gap is filled with a plain int[], and a collector allows itself this much of gaps. */
#define FIRST_WITH_OWN_FILLER 19
#define MOST_FILLER_PERCENT 10

struct count {
	struct jvm_walk *walk;
	uint64_t weight;
	uint64_t counted, lost;
	bool estimated;
};

static uint64_t size_of(const struct jvm_space *space)
{
	return space->top - space->bottom;
}

static void add(struct count *count, struct tally_entry *klass, uint64_t bytes)
{
	count->counted += bytes;
	if (shape_of(klass) != SHAPE_FILLER)
		klass->bytes += bytes * count->weight;
}

/*
 * Eden is mostly garbage, whose types are innocent. It counts only while it is all that there is, or when a
 * collection has left it full because nothing else has room.
 */
static bool counts_eden(const struct jvm_spaces *spaces, const struct runtime_reading *reading, bool is_g1)
{
	uint64_t survived = 0;

	for (size_t i = 0; i < spaces->count; i++)
		survived += spaces->each[i].kind == SPACE_SURVIVED ? size_of(&spaces->each[i]) : 0;
	return !spaces->has_collected || (!is_g1 && reading->heap_kept > survived + survived / 8);
}

static void count_humongous(struct count *count, const struct jvm_space *space)
{
	jvm_walk_enter(count->walk, space);

	struct jvm_object object = jvm_walk_first(count->walk);

	/* It fills its first region up to the top. */
	if (object.klass && object.size >= size_of(space) / 2)
		add(count, object.klass, object.size);
	else
		count->lost += size_of(space);
}

/* The window is a part of the stride, which is a part of the space that has been entered. */
static void count_window(struct count *count, uint64_t start, uint64_t end, uint64_t stands_for)
{
	struct jvm_walk *walk = count->walk;

	count->estimated |= stands_for != end - start;
	if (!jvm_walk_window(walk, start, end)) {
		/* Each thread has an unfilled buffer there. */
		count->lost += walk->space.kind == SPACE_EDEN ? 0 : stands_for;
		count->estimated = true;
		return;
	}
	for (size_t i = 0; i < walk->share_count; i++)
		add(count, walk->shares[i].klass, walk->shares[i].bytes * stands_for / (end - start));
}

/* Fewer windows are taken where they turn out dear, so that the budget lasts to the end. */
static uint64_t next_stride(const struct jvm_walk *walk, uint64_t bytes_left, uint64_t taken,
			    uint64_t first_budget)
{
	uint64_t left = walk_budget_left(walk), usual_cost = (first_budget - left) / (taken + 8) + 1;
	uint64_t windows = larger(smaller(subtract_capped(MOST_WINDOWS, taken), left / usual_cost), 1);

	return smaller(bytes_left, (bytes_left / windows + WINDOW_BYTES - 1) / WINDOW_BYTES * WINDOW_BYTES);
}

/* Counts what lies between two places in the row of spaces. `row` is at or before the first. */
struct row {
	const struct jvm_space *space;
	uint64_t offset; /* of that space */
};

static void count_stretch(struct count *count, struct row *row, uint64_t from, uint64_t to, uint64_t stride)
{
	for (uint64_t length = to - from, end; from < to; from = end) {
		while (from >= row->offset + size_of(row->space)) {
			row->offset += size_of(row->space++);
			jvm_walk_enter(count->walk, row->space);
		}
		end = smaller(to, row->offset + size_of(row->space));

		uint64_t start = row->space->bottom + (from - row->offset);

		count_window(count, start, start + (end - from), (end - from) * stride / length);
	}
}

static void count_row(struct count *count, const struct jvm_space *spaces, uint64_t bytes)
{
	struct row row = {spaces, 0};
	uint64_t first_budget = walk_budget_left(count->walk);

	jvm_walk_enter(count->walk, spaces);
	for (uint64_t at = 0, taken = 0, stride; at < bytes; at += stride, taken++) {
		stride = next_stride(count->walk, bytes - at, taken, first_budget);

		uint64_t length = smaller(stride, WINDOW_BYTES);
		uint64_t from =
			at + (jvm_scatter(at + bytes) % (stride - length + 1) & ~(sizeof(uint64_t) - 1));

		count_stretch(count, &row, from, from + length, stride);
	}
}

static void drop_likely_filler(struct census *census)
{
	struct census_type *last = &census->types[CENSUS_TYPES - 1];

	for (struct census_type *type = census->types; type <= last; type++) {
		if (strcmp(type->name, "int[]") != 0 ||
		    percent(type->bytes, census->total_bytes) > MOST_FILLER_PERCENT)
			continue;
		memmove(type, type + 1, (last - type) * sizeof(*type));
		*last = (struct census_type){0};
	}
}

void jvm_census(const struct inspection *inspection, const struct runtime_layout *words,
		const struct runtime_reading *reading, struct census *census)
{
	auto_free struct tally *tally = tally_new();
	auto_free struct jvm_walk *walk = must_calloc(1, sizeof(*walk));
	struct jvm_layout layout;

	memcpy(&layout, words->words, sizeof(layout));
	walk->classes.inspection = inspection;
	walk->classes.layout = &layout;
	walk->classes.tally = tally;
	if (!layout.heap.heap || !jvm_classes_open(&walk->classes))
		return;

	auto_free struct jvm_spaces *spaces = jvm_spaces_read(inspection, &layout.heap);
	struct count count = {walk, spaces->weight, .estimated = spaces->weight > 1};
	bool with_eden = counts_eden(spaces, reading, jvm_read_switch(inspection, layout.heap.g1.is_used));
	uint64_t bytes = 0;
	size_t kept = 0;

	walk->budget = BUDGET;
	for (size_t i = 0; i < spaces->count; i++) {
		struct jvm_space space = spaces->each[i];

		if (space.kind == SPACE_HUMONGOUS) {
			count_humongous(&count, &space);
		} else if (space.kind == SPACE_SURVIVED || with_eden) {
			spaces->each[kept++] = space;
			bytes += size_of(&space);
		}
	}
	count_row(&count, spaces->each, bytes);
	if (percent(count.lost, add_capped(count.lost, count.counted)) > MOST_LOST_PERCENT)
		return;
	tally_finish(tally, jvm_name_class, &walk->classes, census);
	if (layout.version < FIRST_WITH_OWN_FILLER)
		drop_likely_filler(census);
	census->estimated = count.estimated || count.lost;
}
