/* The pages of the old generation of every isolate in a process, or a sample that stands for them. */
#pragma once

#include "user/symbols/runtime/v8/parts.h"

/* Every page is aligned to this. Only that of a single large object is bigger. */
#define V8_PAGE_BYTES (256ULL << 10)
#define V8_LARGEST_REGULAR (V8_PAGE_BYTES / 2) /* of objects */

#define MOST_REGULAR_PAGES 128
#define MOST_FOUND_PAGES 4096

struct v8_page {
	uint64_t start, end; /* of its objects */
	double weight; /* how many pages it stands for */
};

/* Both are in the order of their addresses. */
struct v8_pages {
	struct v8_page regular[MOST_FOUND_PAGES], large[MOST_FOUND_PAGES];
	size_t regular_count, large_count;
	bool is_sample;
};

/* The caller frees it. It has at most MOST_REGULAR_PAGES regular ones. */
struct v8_pages *v8_pages_find(const struct inspection *inspection, const struct v8_page_layout *layout);
