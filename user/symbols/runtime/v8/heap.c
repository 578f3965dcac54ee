/*
 * The old generation of the main thread's isolate: its limit, and its size after the last mark-compact.
 *
 * No symbol tells where these are, and builds of one version differ. So they are sought by their
 * surroundings.
 */
#include <fcntl.h>

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/symbols/runtime/v8/parts.h"
#include "user/worker/rooted.h"

#define STAT_STACK_START 28
#define OUTERMOST_FRAMES_BYTES 4096
#define LARGEST_STACK (4ULL << 30)
#define ISOLATE_BYTES (96 << 10)
#define HEAP_BYTES 4096

/* The limit on all memory, the embedder's included, lies this far after the old generation's. */
#define GLOBAL_LIMIT 16

/* In the reading's notes. */
enum note {
	ISOLATE,
	FIGURES,
	READINGS,
};

static uint64_t start_of_stack(uint32_t proc_id)
{
	char path[40], stat[1024];
	uint64_t start = 0;

	set_text(path, "/proc/%u/stat", proc_id);
	if (read_small_descriptor(open_trusted(path, O_RDONLY), stat, sizeof(stat)) < 0)
		return 0;

	const char *field = text_last(stat, ")");

	for (int number = 2; number < STAT_STACK_START; number++)
		field = text_after(field, " ");
	return scan_decimal(&field, &start) ? start : 0;
}

static bool may_be_pointer(uint64_t word)
{
	return word >= MIB && word % V8_WORD == 0;
}

static bool is_isolate(const struct inspection *inspection, uint64_t address)
{
	return may_be_pointer(address) && inspect_word(inspection, address + V8_ISOLATE_SELF) == address;
}

/* The frames just within main() hold it for as long as it lives. */
static uint64_t find_main_isolate(const struct inspection *inspection)
{
	uint64_t top = start_of_stack(inspection->proc_id), words[OUTERMOST_FRAMES_BYTES / V8_WORD];

	(void)inspect_memory(inspection, top - sizeof(words), words, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		/* An empty list on the stack points to itself too. */
		if (top - words[i] < LARGEST_STACK || !is_isolate(inspection, words[i]))
			continue;
		if (top - inspect_word(inspection, words[i] + V8_ISOLATE_STACK_LIMIT) < LARGEST_STACK)
			return words[i];
	}
	return 0;
}

/* 0 unless the figures look right. */
static uint64_t limit_among(const struct inspection *inspection, const struct v8_heap_layout *layout,
			    uint64_t figures)
{
	uint64_t limit = inspect_word(inspection, figures + layout->limit);
	uint64_t global_limit = inspect_word(inspection, figures + layout->limit + GLOBAL_LIMIT);

	return limit >= MIB && global_limit > limit && global_limit % limit == 0 ? limit : 0;
}

/* The struct begins with a pointer to its heap. */
static uint64_t find_figures_apart(const struct inspection *inspection, const struct v8_heap_layout *layout,
				   uint64_t heap)
{
	uint64_t words[HEAP_BYTES / V8_WORD];

	(void)inspect_memory(inspection, heap, words, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (may_be_pointer(words[i]) && inspect_word(inspection, words[i]) == heap &&
		    limit_among(inspection, layout, words[i]))
			return words[i];
	return 0;
}

static uint64_t find_figures(const struct inspection *inspection, const struct v8_heap_layout *layout,
			     uint64_t isolate)
{
	const int most_candidates = 16;
	uint64_t words[SMALL_PAGE_BYTES / V8_WORD], figures = 0;
	int candidates = 0;

	for (uint64_t at = 0; at < ISOLATE_BYTES && !figures && candidates < most_candidates; at += V8_WORD) {
		uint64_t place = isolate + at;

		if (at % sizeof(words) == 0)
			(void)inspect_memory(inspection, place, words, sizeof(words));
		if (words[at % sizeof(words) / V8_WORD] != isolate)
			continue;
		candidates++;
		if (!layout->witness)
			figures = find_figures_apart(inspection, layout, place - V8_WORD);
		else if (inspect_word(inspection, place + layout->witness) == isolate &&
			 limit_among(inspection, layout, place))
			figures = place;
	}
	return figures;
}

void v8_read_heap(const struct inspection *inspection, const struct runtime_layout *layout,
		  struct runtime_reading *reading)
{
	const struct v8_heap_layout *heap = &((const struct v8_layout *)layout->words)->heap;
	uint64_t *notes = reading->notes;

	/* A process that never makes an isolate is searched ever more rarely. */
	if (!notes[FIGURES] && __builtin_popcountll(++notes[READINGS]) <= 3) {
		notes[ISOLATE] = find_main_isolate(inspection);
		notes[FIGURES] = notes[ISOLATE] ? find_figures(inspection, heap, notes[ISOLATE]) : 0;
	}
	if (!notes[FIGURES])
		return;

	uint64_t limit = limit_among(inspection, heap, notes[FIGURES]);
	uint64_t kept = inspect_word(inspection, notes[FIGURES] + heap->kept);

	/* Last, in case the process has freed it, or gone, between the reads. */
	if (!limit || !is_isolate(inspection, notes[ISOLATE]))
		return;
	reading->limits[POOL_HEAP] = reading->heap_room = limit;
	reading->heap_kept = kept;
}
