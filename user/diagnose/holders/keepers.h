/*
 * Who keeps the memory by which a process has grown.
 *
 * A block that has a mapping of its own is kept by whoever mapped it. The rest lies in pools, and is shared
 * out by the last writers of the sampled words, or by a runtime's own profile. Stacks must be named between
 * the steps.
 */
#pragma once

#include "user/diagnose/holders/sites.h"

/* Step one: what to add up by who mapped it. */
struct charges keepers_charge_mappings(const struct holdings *holdings);

/*
 * Step two: leaves in `mappers` only those who keep blocks, starts `keepers` with the totals, and returns
 * what to add up by who wrote it.
 */
struct charges keepers_charge_words(const struct heap *heap, const struct holdings *holdings, uint64_t grown,
				    struct sites *mappers, struct keepers *keepers);

/*
 * Step three: a copy of the runtime's profile, whose samples it adds to `keepers`. With `only_of_growth`,
 * code that has allocated nothing during the trace is left out.
 */
struct sites keepers_in_profile(const struct heap *heap, bool only_of_growth, struct keepers *keepers);

/* Step four: takes over the three lists. Returns the gaps that the finding has for it. */
unsigned keepers_finish(const struct heap *heap, struct sites *blocks, struct sites *writers,
			struct sites *profiled, struct keepers *keepers);
