#include "user/model/heap/heap.h"

#define LEAST_RISE (2 * MIB)
#define LEAST_FILLING (16 * MIB)

void heap_free(struct heap *heap)
{
	if (!heap)
		return;
	for (size_t i = 0; i < heap->word_count; i++)
		heap->words[i].weight = 0;
	heap_drop_weightless(heap);
	free(heap->words);
	holdings_release(&heap->at_peak);
	sites_release(&heap->profile);
	free(heap);
}

void heap_note_census(struct heap *heap, const struct census *census)
{
	struct census_trend *trend = &heap->census_trend;
	uint64_t total = census->total_bytes;

	heap->census = *census;
	if (!trend->first_ns || total < trend->least)
		*trend = (struct census_trend){total, total, census->time_ns, 0};
	if (total >= trend->mark + larger(LEAST_RISE, (trend->mark - trend->least) / 20)) {
		trend->mark = total;
		trend->rose_ns = census->time_ns;
	}
}

bool heap_is_filling(const struct heap *heap, uint64_t time_ns)
{
	const struct census_trend *trend = heap ? &heap->census_trend : NULL;

	return trend && heap->census.total_bytes >= trend->least + LEAST_FILLING &&
	       trend->rose_ns >= trend->first_ns + subtract_capped(time_ns, trend->first_ns) / 3;
}

void heap_drop_weightless(struct heap *heap)
{
	size_t kept = 0;

	for (size_t i = 0; i < heap->word_count; i++) {
		if (heap->words[i].weight) {
			heap->words[kept++] = heap->words[i];
			continue;
		}
		origin_unref(heap->words[i].writer);
		origin_unref(heap->words[i].maker);
	}
	heap->word_count = kept;
}

void heap_add_word(struct heap *heap, const struct kept_word *word)
{
	if (heap->word_count == KEPT_WORDS_CAP) {
		for (size_t i = 0; i < KEPT_WORDS_CAP; i += 2) {
			heap->words[i].weight += heap->words[i + 1].weight;
			heap->words[i + 1].weight = 0;
		}
		heap_drop_weightless(heap);
	}
	heap->words = heap->words ?: must_calloc(KEPT_WORDS_CAP, sizeof(*heap->words));
	heap->words[heap->word_count++] = *word;
	heap->settled_count++;
}

static uint64_t touched_in(const struct space *space, const struct region *region, uint64_t since_ns)
{
	uint64_t bytes = 0;

	for_each_region(touch, &space->touched, region->start, region->end)
		bytes += touch->made_by->time_ns >= since_ns ? touch->made_by->touched_bytes : 0;
	return bytes;
}

struct holdings holdings_of(const struct space *space, uint64_t since_ns)
{
	struct holdings holdings = {.each = must_calloc(space->mapped.count, sizeof(struct holding))};
	struct holding *last = NULL;

	for_each_region(region, &space->mapped, 0, UINT64_MAX) {
		uint64_t touched = touched_in(space, region, since_ns);

		if (!region->made_by ||
		    (!touched && (!(region->flags & VM_WRITE) || region->made_by->time_ns < since_ns)))
			continue;
		if (!last || last->maker != region->made_by) {
			last = &holdings.each[holdings.count++];
			last->maker = origin_ref(region->made_by);
		}
		last->mapped += region->end - region->start;
		last->touched += touched;
		holdings.touched += touched;
	}
	return holdings;
}

void holdings_release(struct holdings *holdings)
{
	for (size_t i = 0; i < holdings->count; i++)
		origin_unref(holdings->each[i].maker);
	free(holdings->each);
	*holdings = (struct holdings){0};
}
