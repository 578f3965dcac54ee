/* Whose fault each of NVIDIA's Xids and SXids is, and how grave. user/words/xids.c says what each means. */
#pragma once

#include "user/model/finding/kinds.h"
#include "user/model/gpu/event.h"

struct gpu_class {
	enum cause cause;
	enum severity severity;
	bool whole_card; /* every program on the card is hit, whichever the line names */
};

/* By its number and by what its line says. A number that is not known has the cause `unknown`. */
struct gpu_class gpu_event_class(const struct gpu_event *event);
