/* For the worker: the runtime's heap profile, from the memory of a 64-bit process. None of it is trusted. */
#pragma once

#include "user/model/heap/go_heap.h"
#include "user/model/stack/frame.h"
#include "user/symbols/go/table.h"

#define GO_PROFILE_STACKS 256

struct go_profile {
	uint64_t rate; /* 0 if the profile is off */
	uint64_t bytes; /* this and the next include the stacks that are too small to be listed */
	uint64_t samples;
	size_t count;
	struct go_stack {
		uint64_t key;
		uint64_t bytes;
		uint64_t samples;
		uint64_t allocations; /* that were ever sampled */
		size_t depth;
		bool is_cut;
		uint64_t returns[STACK_MAX_DEPTH]; /* addresses in the process, innermost first */
	} stacks[GO_PROFILE_STACKS]; /* that keep memory, biggest first */
};

/* `bias` is what to add to an ELF address. False if the process has gone, or this is no such profile. */
bool go_read_buckets(int memory, const struct go_table *table, const struct go_variables *variables,
		     uint64_t bias, struct go_profile *profile);
