/*
 * The addresses that a process has given to the GPU through UVM. cudaMalloc reserves a range and then
 * maps memory into it; managed memory is a range that UVM backs on demand.
 */
#pragma once

#include "user/model/gpu/event.h"
#include "user/model/space/regions.h"
#include "user/model/space/samples.h"

#define GPU_RANGES_CAP 65536
#define GPU_FREED_CAP 8192

#define GPU_RANGE_MANAGED 1

/* Of the ranges that have memory behind them. */
struct gpu_history {
	struct region_totals totals;
	struct curve curve;
};

struct gpu_ranges {
	struct regions reserved;
	struct regions backed;
	struct regions freed; /* the latest release of each address; `changed_by` is the release */
	uint64_t
		opened_ns; /* UVM was last opened; older ranges ended unseen if their descriptor was closed */
	struct gpu_history *history; /* NULL until it is first sampled */
	uint32_t frees;
	bool used; /* it has had a range */
	bool partial; /* some are unknown: from before the trace, lost under load, or past a cap */
};

void gpu_ranges_apply(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin);

/* Any mapping call over these addresses ends the managed memory there. */
void gpu_ranges_unmap_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin);
void gpu_ranges_map_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin);

void gpu_ranges_sample(struct gpu_ranges *ranges, uint64_t time_ns);

/* Leaves them as those of a program that has just started. */
void gpu_ranges_clear(struct gpu_ranges *ranges);
