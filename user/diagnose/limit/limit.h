/* Why a mapping call failed, and how near a process or its cgroup is to a limit. */
#pragma once

#include "user/model/finding/finding.h"
#include "user/model/space/cgroup_watch.h"

/* A limit counts as really used up from here. */
#define USED_UP_PERCENT 85

/* Fills in the verdict and the evidence. */
void diagnose_map_failed(const struct failure_event *failure, const struct machine *machine,
			 struct finding *finding);

/* False for a plain mistake such as EINVAL, which is a finding only if a crash follows from it. */
bool map_failed_is_news(const struct finding *finding);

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
