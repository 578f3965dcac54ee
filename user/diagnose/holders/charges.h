/* Which call is answerable for each part of what ran out. */
#pragma once

#include "user/model/process.h"

struct charge {
	const struct origin *origin;
	uint64_t bytes;
	uint64_t mappings;
	uint64_t unused; /* reserved, and still inaccessible */
};

struct charges {
	enum resource resource;
	struct charge *charge; /* the caller frees it */
	size_t count;
};

/* How much of it the kernel says the process has; 0 if the finding's figure is the machine's. */
uint64_t resource_used(const struct finding *finding);

/* The regions of a process that hold a resource. */
const struct regions *resource_regions(const struct process *process, enum resource resource);

/* NULL if the region holds none of the resource. */
const struct origin *answerable_call(const struct region *region, enum resource resource);

/* Charges each region of a window to the call that is answerable for it. */
struct charges sites_charge(const struct regions *regions, enum resource resource, uint64_t window_end);

/* The same for what a GPU's driver had none of, at that refusal. */
struct charges sites_charge_gpu(const struct gpu_ranges *ranges, const struct finding *refusal);
