/* A budget of work that fills again with time. All zero is a full one. */
#pragma once

#include "user/model/finding/finding.h"

/* A unit is about one range or sample written out. */
#define RATION_BURST 65536
#define RATION_PER_SECOND 8192

struct ration {
	uint64_t full_at_ns;
};

/* A storm of notices leaves some for warnings, and one of warnings some for deaths. */
static inline bool ration_allows(const struct ration *ration, enum severity severity, uint64_t now)
{
	static const uint64_t quarters[SEVERITY_COUNT] = {
		[SEVERITY_NOTICE] = 2, [SEVERITY_WARNING] = 3, [SEVERITY_CRITICAL] = 4};
	uint64_t spent = subtract_capped(ration->full_at_ns, now) / (SECOND / RATION_PER_SECOND);

	return spent < RATION_BURST / 4 * quarters[severity];
}

static inline void ration_spend(struct ration *ration, uint64_t units, uint64_t now)
{
	ration->full_at_ns = larger(ration->full_at_ns, now) + units * (SECOND / RATION_PER_SECOND);
}
