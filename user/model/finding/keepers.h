/* How a process has grown, and what it has grown by. */
#pragma once

#include "user/model/finding/holders.h"

#define CENSUS_TYPES 10

/* Of resident memory. All zero for a process that has not grown. */
struct resident_growth {
	uint64_t start;
	uint64_t end;
	uint64_t duration_ns;
	uint64_t per_second;
	bool levelled; /* it has gone on working without growing */
	bool has_time_left;
	uint64_t time_left_ns;
	enum cause limit; /* the one that it would reach first; CAUSE_GLOBAL for the machine's memory */
};

/* The code whose allocations are still held. The totals of `sites` are of all the memory that was looked at.
 */
struct keepers {
	struct sites sites;
	uint64_t samples;
	uint64_t freed_bytes; /* that the allocator has got back, and cannot return to the kernel */
	uint64_t freed_samples;
	uint64_t left_over_samples; /* whose last writer had freed them before their owner came */
};

/* What a heap that a collector moves about is full of. */
struct census {
	struct census_type {
		char name[120]; /* clean; empty past the last */
		uint64_t bytes;
	} types[CENSUS_TYPES]; /* biggest first */
	uint64_t total_bytes; /* with those too small to be listed */
	bool estimated; /* from a part of the heap */
	uint64_t time_ns;
	uint64_t age_ns; /* in a finding: how long before it the census was taken */
};
