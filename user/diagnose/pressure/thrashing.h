/* A process that is alive but spends its time reading back what was just evicted. */
#pragma once

#include "user/model/finding/finding.h"

/* Returns false for a thread that is getting on with its work, or reading data for the first time. */
bool diagnose_thrashing(const struct reclaim_event *reclaim, const struct stall *stall,
			struct finding *finding);
