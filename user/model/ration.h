/* A budget of work that fills again with time. All zero is a full one. */
#pragma once

#include "user/base/units.h"

/* A unit is about one range or sample written out. */
#define RATION_BURST 65536
#define RATION_PER_SECOND 8192

struct ration {
	uint64_t full_at_ns;
};

/* Only deaths may use the last quarter. */
static inline bool ration_allows(const struct ration *ration, bool death, uint64_t now)
{
	uint64_t spent = subtract_capped(ration->full_at_ns, now) / (SECOND / RATION_PER_SECOND);

	return spent < (death ? RATION_BURST : RATION_BURST / 4 * 3);
}

static inline void ration_spend(struct ration *ration, uint64_t units, uint64_t now)
{
	ration->full_at_ns = larger(ration->full_at_ns, now) + units * (SECOND / RATION_PER_SECOND);
}
