/* Who holds what ran out: the charges, added up by call stack. */
#pragma once

#include "user/diagnose/holders/charges.h"

/*
 * First, once the stacks of the origins and their sites are unwound: adds up by call stack.
 * `used` is the kernel's own figure, or 0.
 */
void sites_tally(const struct charges *charges, uint64_t used, struct sites *sites);

/* Then, once the sites' stacks are named: joins those that read alike, and keeps the biggest. */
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
