/* A trace with something live on the terminal: the status line, or top. */
#pragma once

#include "user/cli/options.h"
#include "user/engine/engine.h"

struct view {
	/* Before the probes are loaded. It may replace the output. False leaves the trace without a view. */
	bool (*start)(struct view *view, struct output *output);
	/* Many times a second. False ends the trace. */
	bool (*step)(struct view *view, struct engine *engine);
	/* Gives the terminal back until the next step. */
	void (*hide)(struct view *view);
	/* Before the last records are read, and the closing lines written. */
	void (*stop)(struct view *view, struct engine *engine);
};

/* Returns the exit status. `view` may be NULL. */
int trace_with_view(const struct options *options, struct view *view);
