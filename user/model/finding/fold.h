/* A finding that repeats are counted into. */
#pragma once

#include "user/model/finding/finding.h"

/* What the outputs have been told of a finding. */
struct delivery {
	uint64_t count; /* that they have; 0 if they have not seen it */
	uint64_t told_ns;
	unsigned withheld; /* bit N: output N had no room for it */
	bool is_cause; /* of a death */
	bool foretold; /* an earlier report has said the same, so text keeps this one short */
};

struct fold {
	struct finding finding;
	struct delivery delivery;
	uint64_t latest_ns;
	uint64_t evidence_ns; /* of the repeat whose figures the finding holds */
	uint64_t sites_ns; /* of the repeat whose holders it has; 0 for the first */
	struct fold *followers; /* a GPU error's follow-on Xids, which it owns */
	struct fold *next;
};

/* Takes over the finding's references. */
struct fold *fold_new(const struct finding *finding);

/* Frees it and its followers. It must be in no list. */
void fold_free(struct fold *fold);
void folds_free(struct fold **list);
