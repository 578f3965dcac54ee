/*
 * A live JVM's limits, its errors, and how much of its heap no collection could free.
 *
 * A healthy heap fills with garbage again and again, so what it holds at one moment says nothing. ZGC and
 * Shenandoah collect while the program runs, and are never seen with only live objects. They get no figure.
 */
#include "user/symbols/runtime/jvm/counters.h"
#include "user/symbols/runtime/jvm/jvm.h"
#include "user/symbols/runtime/jvm/tables.h"

#define NO_LIMIT (1ULL << 47)
#define MOST_POOLS 16
#define POOL_NAME_SIZE 16
#define FLOOR_CYCLES 6
#define PAUSES_OF_A_MARKING 2
#define FIRST_TO_COUNT_METASPACE 21

struct notes {
	uint64_t floors[FLOOR_CYCLES]; /* the least that G1's old generation held, the latest cycle first */
	uint64_t cycles;
	uint64_t full_pauses;
	uint64_t counted_as_heap;
	uint64_t miscounted; /* those of them that were metaspace's */
};
_Static_assert(sizeof(struct notes) <= sizeof(((struct runtime_reading *)NULL)->notes), "they fit");

/* The start of a MemoryPool, which is what a MemoryPoolMXBean shows. The JVM's tables leave it out. */
struct memory_pool {
	uint64_t methods;
	uint64_t name;
	uint64_t type;
	uint64_t initial;
	uint64_t most;
	uint64_t is_available;
	uint64_t managers[5];
	uint64_t manager_count;
	struct {
		uint64_t initial, used, committed, most;
	} peak, collected;
};

/* What the latest collection of each generation left in it. */
struct collected {
	uint64_t old;
	uint64_t eden;
	uint64_t room; /* of the two */
	bool has_eden; /* G1's has no size of its own, and does not count */
};

static uint64_t word_at(const struct inspection *inspection, uint64_t elf_address)
{
	return elf_address ? inspect_word(inspection, inspection->base + elf_address) : 0;
}

static uint32_t int_at(const struct inspection *inspection, uint64_t elf_address)
{
	return elf_address ? jvm_read_int(inspection, inspection->base + elf_address) : 0;
}

static void read_limits(const struct inspection *inspection, const struct jvm_layout *layout,
			uint64_t *limits)
{
	uint64_t flags[JVM_FLAGS];

	for (size_t i = 0; i < JVM_FLAGS; i++) {
		flags[i] = word_at(inspection, layout->at.flags[i]);
		flags[i] = flags[i] < NO_LIMIT ? flags[i] : 0;
	}
	limits[POOL_HEAP] = flags[JVM_MAX_HEAP];
	limits[POOL_DIRECT_MEMORY] = flags[JVM_MAX_DIRECT_MEMORY] ?: flags[JVM_MAX_HEAP];
	limits[POOL_METASPACE] = flags[JVM_MAX_METASPACE];
	limits[POOL_STACK] = flags[JVM_THREAD_STACK] * KIB;
}

static bool is_reached(uint64_t committed, uint64_t limit)
{
	return limit && add_capped(committed, MIB) >= limit;
}

/* The JVM counts every OutOfMemoryError that it cannot place as the heap's, even a thread that did not start.
 */
static void read_errors(const struct inspection *inspection, const struct jvm_layout *layout,
			const struct jvm_counters *counters, struct notes *notes,
			struct runtime_reading *reading)
{
	uint64_t counted = int_at(inspection, layout->at.heap_errors);

	if (!int_at(inspection, layout->at.has_reported) || counted < notes->counted_as_heap)
		return;
	if (layout->version < FIRST_TO_COUNT_METASPACE &&
	    (is_reached(counters->metaspace_committed, reading->limits[POOL_METASPACE]) ||
	     is_reached(counters->class_space_committed, counters->class_space_limit)))
		notes->miscounted += counted - notes->counted_as_heap;
	notes->counted_as_heap = counted;
	reading->errors[POOL_HEAP] = counted - notes->miscounted;
	reading->errors[POOL_METASPACE] = notes->miscounted +
					  int_at(inspection, layout->at.metaspace_errors) +
					  int_at(inspection, layout->at.class_space_errors);
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

/* All 0 for a collector that has no such pools. */
static struct collected read_pools(const struct inspection *inspection, const struct jvm_layout *layout)
{
	static const char *const olds[] = {"Tenured Gen", "PS Old Gen", "G1 Old Gen", NULL};
	static const char *const edens[] = {"Eden Space", "PS Eden Space", NULL};
	uint64_t list = word_at(inspection, layout->at.memory_pools);
	uint64_t pools = inspect_word(inspection, list + layout->array_data);
	uint64_t count = smaller(jvm_read_int(inspection, list + layout->array_length), MOST_POOLS);
	struct collected collected = {0};
	struct memory_pool pool;
	char name[POOL_NAME_SIZE] = "";

	for (size_t i = 0; i < count; i++) {
		(void)inspect_memory(inspection, inspect_word(inspection, pools + i * sizeof(uint64_t)),
				     &pool, sizeof(pool));
		(void)inspect_memory(inspection, pool.name, name, sizeof(name) - 1);
		if (!is_among(name, olds) && !is_among(name, edens))
			continue;
		/* These would not agree if it were laid out otherwise. */
		if (pool.collected.initial != pool.initial ||
		    pool.collected.used > pool.collected.committed || pool.collected.most >= NO_LIMIT)
			return (struct collected){0};
		*(is_among(name, olds) ? &collected.old : &collected.eden) = pool.collected.used;
		collected.has_eden |= is_among(name, edens);
		collected.room += larger(pool.collected.most, pool.collected.used);
	}
	return collected;
}

/* G1 frees its old generation bit by bit, so what stays is the least that it held over several cycles. */
static uint64_t kept_by_g1(const struct jvm_counters *counters, const struct collected *collected,
			   bool is_exact, struct notes *notes)
{
	uint64_t cycles = counters->full_pauses + counters->marking_pauses / PAUSES_OF_A_MARKING;
	uint64_t held = counters->old_used;

	if (counters->full_pauses != notes->full_pauses && collected->old)
		held = smaller(held, collected->old);
	if (cycles != notes->cycles) {
		memmove(notes->floors + 1, notes->floors, sizeof(notes->floors) - sizeof(notes->floors[0]));
		notes->floors[0] = held;
	}
	notes->floors[0] = smaller(notes->floors[0], held);
	notes->cycles = cycles;
	notes->full_pauses = counters->full_pauses;

	uint64_t kept = held;

	for (size_t i = 0; i < FLOOR_CYCLES; i++) {
		notes->floors[i] = is_exact ? held : notes->floors[i];
		kept = smaller(kept, notes->floors[i]);
	}
	return kept;
}

/* Whether no collection has begun since a full one ended, which left only what is alive. */
static bool follows_full_collection(const struct jvm_counters *before, const struct jvm_counters *after)
{
	return before->full_ended > larger(after->young_began, after->full_began);
}

static void read_heap(const struct inspection *inspection, const struct jvm_layout *layout,
		      const struct jvm_counters *counters, struct notes *notes,
		      struct runtime_reading *reading)
{
	struct collected collected = read_pools(inspection, layout);
	struct jvm_counters later = jvm_counters_read(inspection, word_at(inspection, layout->at.perf_data));
	bool is_exact = follows_full_collection(counters, &later);

	if (counters->is_g1) {
		reading->heap_kept = kept_by_g1(counters, &collected, is_exact, notes);
		reading->heap_room = reading->limits[POOL_HEAP];
	} else if (collected.has_eden) {
		/* What Serial and Parallel have no room for stays in eden, but so does all of it when they
		 * give up a young collection. */
		uint64_t both = collected.old + collected.eden;

		reading->heap_kept =
			is_exact ? both : smaller(both, larger(collected.old, reading->heap_kept));
		reading->heap_room = collected.room;
	}
}

/* While the library is being mapped, other bytes of its file are where its variables will be. */
static bool is_loaded(const struct inspection *inspection, const struct jvm_layout *layout)
{
	return word_at(inspection, layout->at.flag_pointer) == inspection->base + layout->at.flag_table;
}

void jvm_read(const struct inspection *inspection, const struct runtime_layout *words,
	      struct runtime_reading *reading)
{
	struct runtime_reading next = *reading;
	struct jvm_layout layout;
	struct notes notes;

	memcpy(&layout, words->words, sizeof(layout));
	memcpy(&notes, next.notes, sizeof(notes));
	/* Until it has a thread it is still working out its flags. */
	if (!is_loaded(inspection, &layout) ||
	    (!next.limits[POOL_HEAP] && !int_at(inspection, layout.at.thread_count)))
		return;

	struct jvm_counters counters =
		jvm_counters_read(inspection, word_at(inspection, layout.at.perf_data));

	read_limits(inspection, &layout, next.limits);
	read_errors(inspection, &layout, &counters, &notes, &next);
	read_heap(inspection, &layout, &counters, &notes, &next);
	next.used[POOL_HEAP] = larger(counters.old_used, next.heap_kept);
	next.used[POOL_METASPACE] = counters.metaspace_committed;
	memcpy(next.notes, &notes, sizeof(notes));
	/* What is read of a process that has gone meanwhile is zeroes. */
	if (is_loaded(inspection, &layout))
		*reading = next;
}
