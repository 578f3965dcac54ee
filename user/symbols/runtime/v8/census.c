/*
 * Bytes by type in V8's old generation, read while the program runs.
 *
 * Nothing leads from a store of elements or properties to its owner. So stores are counted where they lie,
 * and then shared out in proportion to what a sample of owners point to.
 */
#include "user/symbols/runtime/v8/objects.h"
#include "user/symbols/runtime/v8/pages.h"

#define PAGE_WORDS (V8_PAGE_BYTES / V8_WORD)
#define CLAIMS_PER_PAGE 32
#define GUESSES_PER_PAGE 32
#define MOST_CLAIMS ((size_t)MOST_REGULAR_PAGES * CLAIMS_PER_PAGE)
#define RECENT_STORES 1021
#define COUNTING_READS 24000
#define NAMING_READS 8000

/* Of a page, and of the heap. With more of it unreadable, what is left may not be like the rest. */
#define MOST_LOST_PERCENT 30

/* Claims that come this close to the stores' bytes fall short only by chance. */
#define NEARLY_ALL 0.75

struct object {
	struct tally_entry *entry;
	uint32_t at, words;
	bool is_instance;
};

struct claim {
	struct tally_entry *owner;
	uint64_t store;
	enum v8_kind kind;
	double bytes;
};

struct count {
	struct v8_heap heap;
	const struct v8_pages *pages;
	struct tally_entry *large_owners[MOST_FOUND_PAGES];
	struct claim claims[MOST_CLAIMS];
	size_t claim_count;
	uint64_t recent_stores[RECENT_STORES];
	uint64_t parsed, lost;
	/* Of the page at hand. */
	uint64_t words[PAGE_WORDS + 1];
	size_t word_count, object_count, candidate_count;
	unsigned guesses_left;
	struct object objects[PAGE_WORDS];
	struct claim candidates[PAGE_WORDS];
};

static uint64_t weighted(uint64_t bytes, const struct v8_page *page)
{
	return (uint64_t)((double)bytes * page->weight);
}

/* A field may point to a map too, but then another map rarely lies just where the object would end. */
static bool may_begin_object(struct count *count, size_t at)
{
	const struct v8_shape *shape = v8_known_shape(&count->heap, count->words[at]);

	if (!shape && count->guesses_left && v8_is_pointer(count->words[at])) {
		count->guesses_left--;
		shape = v8_shape(&count->heap, count->words[at]);
	}
	if (!shape)
		return false;

	struct v8_size size = v8_size_of(&count->heap, shape, count->words[at + 1]);
	uint64_t end = at + size.bytes / V8_WORD;

	return end == count->word_count ||
	       (end < count->word_count && (size.may_be_more || v8_shape(&count->heap, count->words[end])));
}

static size_t next_object(struct count *count, size_t at)
{
	while (at < count->word_count && !may_begin_object(count, at))
		at++;
	return at;
}

/* Lists the page's objects, and returns whether they make up enough of it. */
static bool parse_page(struct count *count)
{
	size_t lost = 0;

	count->object_count = 0;
	count->guesses_left = GUESSES_PER_PAGE;
	for (size_t at = 0, end; at < count->word_count; at = end) {
		const struct v8_shape *known = v8_shape(&count->heap, count->words[at]);
		struct v8_shape shape = known ? *known : (struct v8_shape){0};
		struct v8_size size = v8_size_of(&count->heap, &shape, count->words[at + 1]);

		end = at + size.bytes / V8_WORD;
		/* An area that is being allocated from has nothing to mark it. */
		if (!known || end > count->word_count) {
			for (end = next_object(count, at + 1); at < end; at++)
				lost += count->words[at] != 0;
			continue;
		}
		if (size.may_be_more)
			end = next_object(count, end);
		if (shape.entry)
			count->objects[count->object_count++] = (struct object){
				shape.entry, at, end - at,
				shape.kind == V8_INSTANCE && end - at > V8_OBJECT_ELEMENTS / V8_WORD};
	}
	return percent(lost, count->word_count) <= MOST_LOST_PERCENT;
}

static int compare_start(const void *address, const void *page)
{
	uint64_t wanted = *(const uint64_t *)address, start = ((const struct v8_page *)page)->start;

	return (wanted > start) - (wanted < start);
}

/* Many objects share an empty store, or that of a literal. It counts for the first. */
static void note_store(struct count *count, struct tally_entry *owner, uint64_t store)
{
	const struct v8_pages *pages = count->pages;
	uint64_t *recent = &count->recent_stores[store % RECENT_STORES], start = store - V8_OBJECT_TAG;
	const struct v8_page *large = NULL;

	if (!v8_is_pointer(store) || *recent == store)
		return;
	*recent = store;
	if (pages->large_count && (start - pages->large->start) % V8_PAGE_BYTES == 0)
		large = bsearch(&start, pages->large, pages->large_count, sizeof(*large), compare_start);
	if (large)
		count->large_owners[large - pages->large] = owner;
	else
		count->candidates[count->candidate_count++] = (struct claim){.owner = owner, .store = store};
}

/* NULL if there is no object. */
static const struct v8_shape *measure(struct v8_heap *heap, uint64_t object, struct v8_size *size)
{
	uint64_t words[2];
	const struct v8_shape *shape =
		v8_read(heap, object, 0, words, sizeof(words)) ? v8_shape(heap, words[0]) : NULL;

	if (shape)
		*size = v8_size_of(heap, shape, words[1]);
	return shape;
}

static bool is_store(enum v8_kind kind)
{
	return kind == V8_ELEMENTS || kind == V8_PROPERTIES;
}

static void sample_claims(struct count *count, const struct v8_page *page)
{
	size_t all = count->candidate_count, taken = smaller(all, CLAIMS_PER_PAGE);

	for (size_t i = 0; i < taken && count->claim_count < MOST_CLAIMS; i++) {
		/* Not at even steps, which could fall in with a pattern of the program's. */
		size_t first = i * all / taken, choices = (i + 1) * all / taken - first;
		struct claim claim =
			count->candidates[first + (page->start / V8_PAGE_BYTES + i * i) % choices];
		struct v8_size size;
		const struct v8_shape *shape = measure(&count->heap, claim.store, &size);

		if (!shape || !is_store(shape->kind) || size.bytes > V8_LARGEST_REGULAR)
			continue;
		claim.kind = shape->kind;
		claim.bytes = (double)weighted(size.bytes * choices, page);
		count->claims[count->claim_count++] = claim;
	}
}

static void count_regular(struct count *count, const struct v8_page *page)
{
	uint64_t bytes = page->end - page->start;

	count->word_count = bytes / V8_WORD;
	if (!inspect_unswapped(count->heap.inspection, page->start, count->words, bytes) ||
	    !parse_page(count)) {
		count->lost += weighted(bytes, page);
		return;
	}
	count->parsed += weighted(bytes, page);
	count->candidate_count = 0;
	for (const struct object *object = count->objects; object < count->objects + count->object_count;
	     object++) {
		const uint64_t *fields = count->words + object->at;

		object->entry->bytes += weighted((uint64_t)object->words * V8_WORD, page);
		if (!object->is_instance)
			continue;
		note_store(count, object->entry, fields[V8_OBJECT_PROPERTIES / V8_WORD]);
		note_store(count, object->entry, fields[V8_OBJECT_ELEMENTS / V8_WORD]);
	}
	sample_claims(count, page);
}

static void share_out(struct count *count, enum v8_kind kind)
{
	struct tally_entry *stores = tally_known(count->heap.tally, kind);
	double claimed = 0, bytes = stores ? (double)stores->bytes : 0;

	for (size_t i = 0; i < count->claim_count; i++)
		claimed += count->claims[i].kind == kind ? count->claims[i].bytes : 0;
	for (size_t i = 0; stores && claimed > 0 && i < count->claim_count; i++) {
		const struct claim *claim = &count->claims[i];

		if (claim->kind != kind)
			continue;

		double due = claim->bytes * (claimed > NEARLY_ALL * bytes ? bytes / claimed : 1);
		uint64_t share = smaller((uint64_t)due, stores->bytes);

		stores->bytes -= share;
		claim->owner->bytes += share;
	}
}

static void count_large(struct count *count, const struct v8_page *page, struct tally_entry *owner)
{
	uint64_t room = page->end - page->start;
	struct v8_size size;
	const struct v8_shape *shape = measure(&count->heap, page->start + V8_OBJECT_TAG, &size);

	if (!shape || size.bytes > room) {
		count->lost += weighted(room, page);
		return;
	}
	count->parsed += weighted(room, page);

	struct tally_entry *entry = owner && is_store(shape->kind) ? owner : shape->entry;

	if (entry)
		entry->bytes += weighted(size.may_be_more ? room : size.bytes, page);
}

void v8_census(const struct inspection *inspection, const struct runtime_layout *words,
	       const struct runtime_reading *reading, struct census *census)
{
	const struct v8_layout *layout = (const struct v8_layout *)words->words;
	auto_free struct v8_pages *pages = v8_pages_find(inspection, &layout->page);
	auto_free struct tally *tally = tally_new();
	auto_free struct count *count = must_calloc(1, sizeof(*count));

	count->pages = pages;
	count->heap.inspection = inspection;
	count->heap.layout = layout;
	count->heap.tally = tally;
	count->heap.reads_left = COUNTING_READS;
	for (size_t i = 0; i < pages->regular_count; i++)
		count_regular(count, &pages->regular[i]);
	share_out(count, V8_ELEMENTS);
	share_out(count, V8_PROPERTIES);
	count->heap.reads_left = 2 * MOST_FOUND_PAGES;
	for (size_t i = 0; i < pages->large_count; i++)
		count_large(count, &pages->large[i], count->large_owners[i]);
	if (percent(count->lost, add_capped(count->lost, count->parsed)) > MOST_LOST_PERCENT)
		return;
	count->heap.reads_left = NAMING_READS;
	tally_finish(tally, v8_name_type, &count->heap, census);
	census->estimated = pages->is_sample || count->lost;
}
