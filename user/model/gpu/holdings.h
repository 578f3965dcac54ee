/* How much GPU memory each workload holds on each card, in few enough rows for a metric's labels. */
#pragma once

#include "user/model/event/workload.h"
#include "user/model/gpu/cards.h"

#define WORKLOADS_PER_CARD 10

/* In place of a UUID. Managed memory moves between the cards and the host. */
#define GPU_MANAGED "managed"

struct gpu_holdings {
	struct gpu_holding {
		char uuid[UUID_SIZE]; /* empty if the card is unknown */
		char workload[WORKLOAD_LABEL_SIZE];
		uint64_t bytes;
	} * each;
	size_t count;
};

void gpu_holdings_add(struct gpu_holdings *holdings, const char *uuid, const char *workload, uint64_t bytes);

/* Leaves one row for each pair. A card's smaller workloads become "other", and cards past the cap are
 * dropped. */
void gpu_holdings_bound(struct gpu_holdings *holdings);
