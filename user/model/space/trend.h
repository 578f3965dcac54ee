/* How an amount has been changing: over the last ten samples that are not too close together, or over its
 * last few rises if those are far apart. */
#pragma once

#include "user/base/base.h"
#include "user/model/space/samples.h"

#define TREND_MARKS 10
#define TREND_RISES 4

/* A rate over less time than this is noise. */
#define SHORTEST_RATE (250 * MILLISECOND)

struct trend {
	struct sample marks[TREND_MARKS]; /* oldest first */
	unsigned count;
	struct sample rises[TREND_RISES]; /* since it last fell */
	unsigned rise_count;
};

struct growth {
	bool known;
	bool sustained; /* it goes up, and not just up and down */
	double per_second;
};

struct growth trend_add(struct trend *trend, struct sample sample);
