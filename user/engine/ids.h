/* The ids of findings, which are unique across runs. */
#pragma once

#include "user/model/finding/finding.h"

/* Starts as all zero. */
struct finding_ids {
	uint64_t run;
	uint64_t count;
};

void finding_ids_assign(struct finding_ids *ids, struct finding *finding);
