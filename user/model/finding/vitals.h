/* The counters and gauges of a running trace. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/event/workload.h"
#include "user/model/finding/kinds.h"
#include "user/model/gpu/holdings.h"

#define NEAREST_SERIES 5
#define NEAREST_LIMITS 6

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

struct vitals {
	struct nearest nearest;
	struct probe_counters counters; /* its `lost` includes the log's lines and the outputs' */
	struct fault_counts faults;
	const struct gpu_cards *cards; /* may be NULL */
	struct gpu_holdings gpu_holdings;
	const struct hook_state *hooks;
	size_t hook_count;
};
