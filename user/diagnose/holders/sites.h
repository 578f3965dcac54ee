/* Who holds what ran out. */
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

/* Step one: charges each region of a window to the call that is answerable for it. */
struct charges sites_charge(const struct regions *regions, enum resource resource, uint64_t window_end);

/* The same for what a GPU's driver had none of, at that refusal. */
struct charges sites_charge_gpu(const struct gpu_ranges *ranges, const struct finding *refusal);

/*
 * Step two, once the stacks of the origins and their sites are unwound: adds up by call stack.
 * `used` is the kernel's own figure, or 0.
 */
void sites_tally(const struct charges *charges, uint64_t used, struct sites *sites);

/* Step three, once the sites' stacks are named: joins those that read alike, and keeps the biggest. */
void sites_finish(struct sites *sites);

/*
 * Where tracking began halfway to the limit, what came before has no name and would hide what came since.
 * Leaves it out, unless the growth since is too small to be what filled the rest. Returns whether it did.
 */
bool sites_keep_growth(struct sites *sites);

/* Whether a tenth or more of what had a name `before` has gone. */
bool sites_have_shrunk(const struct sites *before, const struct sites *now);

/* The place of the site that a call was most likely counted in, or NO_SITE. */
int sites_find(const struct sites *sites, const struct origin *origin);

/* Leads back from a region to the finished site that it was counted in. */
struct site_index {
	const struct sites *sites;
	enum resource resource;
	struct sampled_site *sampled;
};

struct site_index site_index_new(const struct sites *sites, const struct regions *regions,
				 enum resource resource);

/* Returns its place among the sites, or NO_SITE. */
int site_index_find(const struct site_index *index, const struct region *region);
void site_index_release(struct site_index *index);
