/* Who holds the GPUs' memory now: the traced processes, and those that only NVML knows. */
#pragma once

#include "user/engine/tracker.h"
#include "user/engine/workloads.h"
#include "user/model/gpu/holdings.h"

/* Gives a refusal the holders of the card that it names, with their workloads and their code. */
void find_card_holders(const struct tracker *tracker, const struct gpu_cards *cards,
		       struct known_container **containers, uint64_t refused_ns, struct finding *refusal);

/* The caller frees `holdings->each`. */
void tally_gpu_holdings(const struct tracker *tracker, struct known_container **containers,
			struct gpu_holdings *holdings);
