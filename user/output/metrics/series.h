/* The metrics whose labels come from the traced programs, each under its cap. */
#pragma once

#include "user/model/finding/finding.h"

/* Label sets of deaths. Past it, new workloads are counted under workload="other". */
#define DEATH_SERIES_CAP 256

#define NEAREST_SERIES 5
#define NEAREST_LIMITS 5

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

struct nearest_series {
	uint32_t level; /* in millionths */
	char comm[NAME_SIZE];
	char workload[WORKLOAD_LABEL_SIZE];
};

/* The label sets that are nearest to each limit. */
struct nearest {
	struct nearest_to_limit {
		enum cause limit;
		size_t count;
		struct nearest_series series[NEAREST_SERIES];
	} to[NEAREST_LIMITS];
};

bool nearest_has_room(struct nearest *nearest, enum cause limit, uint32_t level);
void nearest_add(struct nearest *nearest, enum cause limit, uint32_t level, const char *comm,
		 const struct workload *workload);
