/* What is known of the memory by which a process has grown. Only one that has grown has this. */
#pragma once

#include "user/model/finding/keepers.h"
#include "user/model/heap/go_heap.h"
#include "user/model/space/space.h"

#define KEPT_WORDS_CAP 1024

/* A word of fresh memory that was written and then left alone. Its last writer is taken to keep it. */
struct kept_word {
	uint64_t address;
	uint64_t value;
	uint64_t weight; /* how much growth it stands for */
	uint64_t written_at; /* this and the next are the process's peak of own memory, which serves as a
				clock */
	uint64_t check_at;
	struct origin *writer;
	struct origin *maker; /* of its mapping */
	uint64_t chunk_header; /* of its block of glibc's malloc, if that was found */
	uint64_t chunk_size;
	enum tenancy {
		TENANCY_UNKNOWN,
		TENANCY_WRITERS, /* it is still in the block that it was written in */
		TENANCY_ANOTHERS, /* that has made way for another, whose owner has not written this far */
	} tenancy;
	bool is_confirmed; /* it was still the same when it was read again */
	bool is_reused; /* several places have written it in turn */
	bool is_in_malloc; /* in a heap of glibc's, where a free block can be told from one in use */
	bool is_freed;
};

/* The writable memory that one call has mapped, and how much of that has been touched. */
struct holding {
	struct origin *maker;
	uint64_t mapped;
	uint64_t touched;
};

struct holdings {
	struct holding *each;
	size_t count;
	uint64_t touched;
	uint64_t own; /* the process's, at the time */
};

/* Three measures of a collected heap. Any of them can rise while the others do not. */
struct heap_heights {
	uint64_t grown; /* resident */
	uint64_t used;
	uint64_t kept;
};

/* How the totals of the censuses have gone. */
struct census_trend {
	uint64_t least;
	uint64_t mark; /* at the latest rise to a new height */
	uint64_t first_ns;
	uint64_t rose_ns;
};

struct heap {
	struct kept_word *words; /* oldest first */
	size_t word_count;
	uint64_t settled_count; /* ever */
	uint64_t unwritten_count; /* of words that nobody wrote, though their page came into use */
	uint64_t restless_count; /* of words that never came to rest */
	uint64_t changed_weight; /* of those that were written again much later */
	unsigned gaps; /* GAP_*: why there may be no words, or no profile */
	struct holdings at_peak; /* a program that ends may first give everything back */
	struct levels_figures levels; /* of the latest sweep */
	struct sites profile; /* a runtime's own; its stacks are unwound, and it counts samples */
	uint64_t profile_samples;
	struct go_heap go;
	struct census census; /* the latest */
	struct census_trend census_trend;
	struct heap_heights census_marks; /* the highest at which one was taken */
	uint64_t census_tried_ns;
	unsigned census_failures;
};

void heap_free(struct heap *heap);

void heap_note_census(struct heap *heap, const struct census *census);

/* Whether the censuses have kept rising until then. A heap that is resident already fills without growth. */
bool heap_is_filling(const struct heap *heap, uint64_t time_ns);

/* Takes over the word's references. When there is no room, each second word comes to stand for two. */
void heap_add_word(struct heap *heap, const struct kept_word *word);

/* Removes those whose weight has been set to 0. */
void heap_drop_weightless(struct heap *heap);

/* Of the mappings that were made at `since_ns` or later, and of any memory that was touched since. */
struct holdings holdings_of(const struct space *space, uint64_t since_ns);
void holdings_release(struct holdings *holdings);
