/* A made-up heap of V8's in this process's own memory, for the unit test and the fuzzer to spoil. */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/symbols/runtime/v8/pages.h"

/* A header, and then groups of an order, its 13 elements and a gap. */
#define V8_HEADER_WORDS 32
#define V8_GROUP_WORDS 32
#define V8_PAGE_WORDS (V8_PAGE_BYTES / V8_WORD)
#define V8_GROUPS ((V8_PAGE_WORDS - V8_HEADER_WORDS) / V8_GROUP_WORDS)

/* Each has ten words of `roots`. */
enum v8_root {
	META_MAP,
	ORDER_MAP,
	ARRAY_MAP,
	GAP_MAP,
	STRING_MAP,
	FUNCTION_MAP,
	ORDER_PROTOTYPE,
	ORDER_FUNCTION,
	ORDER_SHARED,
	ORDER_NAME,
	V8_ROOTS,
};

struct made_up_v8 {
	struct v8_layout layout;
	uint64_t roots[V8_ROOTS][10];
	void *reserved;
	uint64_t *pages;
	size_t page_count;
};

static inline uint64_t tagged(const uint64_t *object)
{
	return (uintptr_t)object + V8_OBJECT_TAG;
}

static inline void make_up_roots(struct made_up_v8 *v8)
{
	const uint64_t callable = 2ULL << 48,
		       maps[][2] = {[META_MAP] = {255, 10}, [ORDER_MAP] = {1057, 4},
				    [ARRAY_MAP] = {175, 0}, [GAP_MAP] = {251, 0},
				    [STRING_MAP] = {8, 0},  [FUNCTION_MAP] = {2066, 8 | callable}};
	uint64_t(*roots)[10] = v8->roots;

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		roots[i][0] = tagged(roots[META_MAP]);
		roots[i][1] = maps[i][0] << 32 | maps[i][1];
	}
	roots[ORDER_MAP][V8_MAP_PROTOTYPE / V8_WORD] = tagged(roots[ORDER_PROTOTYPE]);
	roots[ORDER_MAP][V8_MAP_CONSTRUCTOR / V8_WORD] = tagged(roots[ORDER_FUNCTION]);
	roots[ORDER_FUNCTION][0] = tagged(roots[FUNCTION_MAP]);
	roots[ORDER_FUNCTION][3] = tagged(roots[ORDER_SHARED]);
	roots[ORDER_FUNCTION][V8_FUNCTION_PROTOTYPE / V8_WORD] = tagged(roots[ORDER_MAP]);
	roots[ORDER_SHARED][2] = tagged(roots[ORDER_NAME]);
	roots[ORDER_NAME][0] = tagged(roots[STRING_MAP]);
	roots[ORDER_NAME][1] = 5ULL << 32;
	memcpy(&roots[ORDER_NAME][2], "Order", 6);
}

static inline void make_up_page(const struct made_up_v8 *v8, uint64_t *page)
{
	const uint64_t header[] = {V8_PAGE_BYTES,
				   0,
				   1,
				   (uintptr_t)(page + V8_HEADER_WORDS),
				   (uintptr_t)(page + V8_PAGE_WORDS),
				   1};

	memcpy(page, header, sizeof(header));
	for (uint64_t *group = page + V8_HEADER_WORDS; group < page + V8_PAGE_WORDS;
	     group += V8_GROUP_WORDS) {
		group[0] = tagged(v8->roots[ORDER_MAP]);
		group[2] = tagged(group + 4);
		group[4] = tagged(v8->roots[ARRAY_MAP]);
		group[5] = 13ULL << 32;
		group[19] = tagged(v8->roots[GAP_MAP]);
		group[20] = 13ULL * V8_WORD << 32;
	}
}

static inline struct made_up_v8 *make_up_v8(size_t page_count)
{
	struct made_up_v8 *v8 = must_calloc(1, sizeof(*v8));

	v8->layout = (struct v8_layout){.page = {.start = 24, .end = 32, .links = 40},
					.objects = {251, 1, 182, 183, 177, 179},
					.function_shared = 24,
					.shared_name = 16,
					.scope_type = 261,
					.map_type = 255,
					.array_type = 175,
					.bytes_type = 190,
					.first_object_type = 278};
	v8->page_count = page_count;
	v8->reserved =
		mmap(NULL, (page_count + 2) * V8_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	v8->pages = (void *)((char *)v8->reserved + V8_PAGE_BYTES - (uintptr_t)v8->reserved % V8_PAGE_BYTES);
	if (mprotect(v8->pages, page_count * V8_PAGE_BYTES, PROT_READ | PROT_WRITE))
		abort();
	make_up_roots(v8);
	for (size_t i = 0; i < page_count; i++)
		make_up_page(v8, v8->pages + i * V8_PAGE_WORDS);
	return v8;
}

/* It frees the heap. */
static inline struct census last_census_of(struct made_up_v8 *v8)
{
	auto_close int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	struct runtime_layout layout = {0};
	struct census census = {0};

	memcpy(layout.words, &v8->layout, sizeof(v8->layout));
	v8_census(&(struct inspection){NULL, -1, memory, getpid(), .base = 0}, &layout,
		  &(struct runtime_reading){0}, &census);
	(void)munmap(v8->reserved, (v8->page_count + 2) * V8_PAGE_BYTES);
	free(v8);
	return census;
}
