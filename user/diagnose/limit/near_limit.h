#pragma once

#include "user/model/finding/finding.h"
#include "user/model/space/cgroup_watch.h"

struct limit_reading {
	enum cause cause;
	uint32_t level; /* in millionths */
	uint64_t used;
	uint64_t limit;
};

struct limit_reading limit_reading_of(const struct usage *usage, enum own_limit limit);

void diagnose_near_limit(const struct near_limit_event *crossing, struct finding *finding);

/* `own` is the anonymous and shared memory of the finding's process. */
void diagnose_cgroup_near_limit(const struct cgroup_watch *watch, const struct cgroup_pressure *pressure,
				uint64_t own, struct finding *finding);
