/* What each of NVIDIA's Xids and SXids means. */
#pragma once

#include "user/model/finding/finding.h"

struct xid_meaning {
	enum cause cause;
	enum severity severity;
	bool whole_card; /* every program on the card is hit, whichever the line names */
	const char *meaning;
	const char *action;
};

/* A number that is not known has the cause `unknown`. */
struct xid_meaning xid_meaning_of(unsigned xid);

/* By its number and by what its line says. */
struct xid_meaning gpu_event_meaning(const struct gpu_event *event);
