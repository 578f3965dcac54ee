/*
 * The addresses that a process has given to the GPU through UVM. cudaMalloc reserves a range and then
 * maps a block into it; managed memory is a range that UVM backs on demand.
 */
#pragma once

#include "user/model/gpu/blocks.h"
#include "user/model/space/regions.h"
#include "user/model/space/samples.h"

#define GPU_RANGES_CAP 65536
#define GPU_FREED_CAP 8192

#define GPU_RANGE_MANAGED 1
#define GPU_RANGE_PINNED 2

struct gpu_ranges {
	struct regions reserved;
	struct regions backed; /* `serial` is the block's, if it has one, and `changed_by` made that */
	struct regions freed; /* the latest release of each address; `changed_by` is the release */
	uint64_t
		opened_ns; /* UVM was last opened; older ranges ended unseen if their descriptor was closed */
	struct curve *history; /* of what it holds; NULL until it is first sampled */
	struct gpu_blocks blocks;
	uint64_t managed_bytes;
	uint32_t frees;
	bool used; /* it has had a range */
	bool partial; /* some are unknown: from before the trace, lost under load, or past a cap */
};

void gpu_ranges_apply(struct gpu_ranges *ranges, const struct gpu_call *call, struct origin *origin);

/* Any mapping call over these addresses ends the managed memory there. */
void gpu_ranges_unmap_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin);
void gpu_ranges_map_managed(struct gpu_ranges *ranges, uint64_t start, uint64_t end, struct origin *origin);

/* On all cards, with managed memory in full, wherever its pages are. */
static inline uint64_t gpu_ranges_held(const struct gpu_ranges *ranges)
{
	return gpu_blocks_held(&ranges->blocks, NULL) + ranges->managed_bytes;
}

void gpu_ranges_sample(struct gpu_ranges *ranges, uint64_t time_ns);

/* Leaves them as those of a program that has just started. */
void gpu_ranges_clear(struct gpu_ranges *ranges);
