/* When and where the status line of -p is shown. */
#pragma once

#include "user/cli/run.h"

struct status_view {
	struct view view;
	bool json;
	struct sink *terminal; /* the output itself, or `own` */
	struct sink own;
	struct standings standings;
	unsigned drawn_width;
	uint64_t drawn_ns;
};

struct status_view status_view(const struct options *options);
