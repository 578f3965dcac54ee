/* Reads single words of a process's heap, in the worker. No page is brought in that is not resident. */
#pragma once

#include "user/host/malloc_chunks.h"
#include "user/model/process.h"

struct word_wish {
	uint64_t touched; /* an address that has just faulted */
	uint64_t end; /* of where its allocator is known to go on */
	uint64_t lead; /* how far past the edge of what is in use, in bytes */
	bool only_in_malloc;
};

/* A word in memory that the process is about to use for the first time. 0 if there is none. */
uint64_t heap_find_fresh_word(const struct process *process, const struct word_wish *wish, bool is_main_heap);

struct word_reading {
	uint64_t address;
	bool is_main_heap;
	bool wants_chunk;
	/* The rest is filled in. */
	bool is_in_malloc;
	bool is_freed;
	enum word_place {
		WORD_UNREAD, /* in swap, or the process has gone */
		WORD_RELEASED,
		WORD_RESIDENT,
	} place;
	uint64_t value;
	struct chunk chunk; /* if it is wanted */
};

/* At most KEPT_WORDS_CAP. */
void heap_read_words(const struct process *process, struct word_reading *words, size_t count);
