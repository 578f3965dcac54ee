/* The GPU that had no memory for a call. The finding's `filling` lists who held it, and this adds to each. */
#pragma once

#include "user/model/event/workload.h"
#include "user/model/finding/filling.h"
#include "user/model/finding/holders.h"
#include "user/model/gpu/event.h"

#define SITES_OF_HOLDER 3

struct card_holder {
	char workload[WORKLOAD_LABEL_SIZE];
	uint64_t managed; /* of its bytes */
	bool untraced; /* only NVML knows of it */
	struct sites sites;
};

struct card_filling {
	char uuid[UUID_SIZE]; /* empty if the card is unknown */
	char pci[PCI_SIZE];
	bool inferred; /* the call did not say which card it was for */
	bool is_only; /* the machine has no other */
	bool of_managed; /* the call was, and so that counts too */
	uint64_t size; /* 0 if unknown, and then so are the next two */
	uint64_t used;
	uint64_t unaccounted;
	uint64_t others; /* of the holders that are not listed */
	uint64_t cached; /* by PyTorch and unused, as its message says */
	struct card_holder holders[FILLERS];
};
