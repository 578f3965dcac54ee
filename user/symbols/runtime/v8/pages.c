/*
 * V8 maps each page by itself, aligned, so the list of mappings leads to all of them. Unlike the heap's own
 * lists, it can be sampled without being followed, and does not break while the collector works.
 */
#include "user/symbols/runtime/v8/pages.h"

#include <fcntl.h>

#include "user/base/scan.h"
#include "user/worker/rooted.h"

#define MOST_MAPPINGS (1 << 17)
#define SAMPLED_HEADERS 1536
#define MOST_HEADERS 8192
#define LARGEST_HEADER (16 << 10)
#define LARGEST_DESCRIPTION 512

/* So large a mapping would thin out the sample if it were not the heap's. */
#define WORTH_A_LOOK (16 * MIB)

/* A young object of this size may be all that there is: the store of an array that keeps growing. */
#define NEVER_TOO_YOUNG (8 * MIB)

enum page_flag {
	YOUNG = 8 | 16, /* in either half */
};

struct span {
	uint64_t start, end;
};

struct search {
	const struct inspection *inspection;
	const struct v8_page_layout *layout;
	unsigned headers;
};

/* Lays things end to end, and takes those in which a multiple of the stride falls. */
struct comb {
	double stride, at;
};

static bool comb_meets(const struct comb *comb, double bytes)
{
	return comb->at + bytes >= comb->stride;
}

/* Returns how many like it the thing stands for, or 0 if it is not taken. */
static double comb_pass(struct comb *comb, double bytes)
{
	bool is_taken = comb_meets(comb, bytes);

	if (bytes >= comb->stride)
		return 1;
	comb->at += bytes - (is_taken ? comb->stride : 0);
	return is_taken ? comb->stride / bytes : 0;
}

struct header {
	struct span objects;
	bool is_young, is_linked;
};

static bool read_header(struct search *search, struct span room, struct header *header)
{
	const struct v8_page_layout *layout = search->layout;
	uint64_t first[2], words[LARGEST_DESCRIPTION / V8_WORD];
	size_t links = layout->links / V8_WORD;

	if (search->headers++ >= MOST_HEADERS ||
	    larger(larger(layout->start, layout->end), layout->links + V8_WORD) >= LARGEST_DESCRIPTION ||
	    !inspect_unswapped(search->inspection, room.start, first, sizeof(first)) ||
	    !inspect_memory(search->inspection, layout->is_apart ? first[1] : room.start, words,
			    (larger(links + 1, larger(layout->start, layout->end) / V8_WORD) + 1) * V8_WORD))
		return false;

	struct span objects = {words[layout->start / V8_WORD], words[layout->end / V8_WORD]};

	*header =
		(struct header){objects, first[!layout->is_apart] & YOUNG, words[links] || words[links + 1]};
	return objects.start - room.start < LARGEST_HEADER && objects.start < objects.end &&
	       objects.end <= room.end && (objects.start | objects.end) % V8_WORD == 0;
}

/* Returns the count of those that may be pages. */
static size_t read_mappings(struct search *search, struct span *spans)
{
	char path[40], line[256];
	size_t count = 0;

	set_text(path, "/proc/%u/maps", search->inspection->proc_id);

	auto_fclose FILE *maps = fdopen(open_trusted(path, O_RDONLY), "r");

	for (size_t i = 0; maps && i < MOST_MAPPINGS && fgets(line, sizeof(line), maps); i++) {
		const char *text = line;
		struct header header;
		struct span span;

		if (scan_hex(&text, &span.start) && scan_literal(&text, "-") && scan_hex(&text, &span.end) &&
		    scan_literal(&text, " rw-p 00000000 00:00 0") && span.start % V8_PAGE_BYTES == 0 &&
		    span.start < span.end &&
		    (span.end - span.start < WORTH_A_LOOK || read_header(search, span, &header)))
			spans[count++] = span;
	}
	return count;
}

static void keep(struct v8_pages *pages, const struct header *header, double weight)
{
	uint64_t bytes = header->objects.end - header->objects.start;
	struct v8_page page = {header->objects.start, header->objects.end, weight};

	if (bytes <= V8_PAGE_BYTES && (page.end % V8_PAGE_BYTES == 0 || bytes < V8_LARGEST_REGULAR)) {
		/* One that is in no list is kept for reuse, with its dead objects. */
		if (!header->is_young && header->is_linked && pages->regular_count < MOST_FOUND_PAGES)
			pages->regular[pages->regular_count++] = page;
	} else if ((!header->is_young || bytes >= NEVER_TOO_YOUNG) && pages->large_count < MOST_FOUND_PAGES) {
		pages->large[pages->large_count++] = page;
	}
}

/* The kernel joins the mappings of pages that happen to be neighbours. */
static void search_mapping(struct search *search, struct span rest, struct comb *comb, struct v8_pages *pages)
{
	struct header header;

	while (rest.start < rest.end && comb_meets(comb, (double)(rest.end - rest.start)) &&
	       read_header(search, rest, &header)) {
		uint64_t next = smaller((header.objects.end + V8_PAGE_BYTES - 1) & -V8_PAGE_BYTES, rest.end);
		double weight = comb_pass(comb, (double)(next - rest.start));

		if (weight > 0)
			keep(pages, &header, weight);
		rest.start = next;
	}
	(void)comb_pass(comb, (double)(rest.end - rest.start));
}

static void thin_out(struct v8_pages *pages)
{
	struct comb comb = {0};
	size_t kept = 0;

	for (size_t i = 0; i < pages->regular_count; i++)
		comb.stride += pages->regular[i].weight / MOST_REGULAR_PAGES;
	for (size_t i = 0; i < pages->regular_count && kept < MOST_REGULAR_PAGES; i++) {
		struct v8_page page = pages->regular[i];

		page.weight *= comb_pass(&comb, page.weight);
		if (page.weight > 0)
			pages->regular[kept++] = page;
	}
	pages->regular_count = kept;
	pages->is_sample = true;
}

struct v8_pages *v8_pages_find(const struct inspection *inspection, const struct v8_page_layout *layout)
{
	struct v8_pages *pages = must_calloc(1, sizeof(*pages));
	auto_free struct span *spans = must_resize(NULL, MOST_MAPPINGS, sizeof(*spans));
	struct search search = {inspection, layout, 0};
	size_t count = read_mappings(&search, spans);
	struct comb comb = {0};

	for (size_t i = 0; i < count; i++)
		comb.stride += (double)(spans[i].end - spans[i].start) / SAMPLED_HEADERS;
	pages->is_sample = comb.stride > V8_PAGE_BYTES / 2.0;
	if (!pages->is_sample)
		comb.stride = 0;
	for (size_t i = 0; i < count; i++)
		search_mapping(&search, spans[i], &comb, pages);
	pages->is_sample |= search.headers > MOST_HEADERS;
	if (pages->regular_count > MOST_REGULAR_PAGES)
		thin_out(pages);
	return pages;
}
