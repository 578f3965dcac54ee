/* The deaths, whose labels come from the traced programs, under a cap. */
#pragma once

#include "user/model/finding/finding.h"

/* Label sets of deaths. Past it, new workloads are counted under workload="other". */
#define DEATH_SERIES_CAP 256

struct death_series {
	enum kind kind;
	enum cause cause;
	char workload[WORKLOAD_LABEL_SIZE];
	uint64_t count;
	uint64_t last_ns; /* since 1970 */
};

struct deaths {
	struct death_series *series;
	size_t count;
	size_t named; /* those that are not "other" */
};

void deaths_add(struct deaths *deaths, const struct finding *death, uint64_t wall);
