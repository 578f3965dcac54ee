/* A trace with something live on the terminal: the status line, or top. */
#pragma once

#include "user/cli/options.h"
#include "user/engine/engine.h"

struct view {
	/* Before the probes are loaded. It may replace the output. False leaves the trace without a view. */
	bool (*start)(const struct options *options, struct output *output);
	/* Many times a second. False ends the trace. */
	bool (*step)(struct engine *engine);
	/* Gives the terminal back until the next step. */
	void (*hide)(void);
	/* Before the last records are read, and the closing lines written. */
	void (*stop)(struct engine *engine);
};

/* The status line of -p. */
extern const struct view status_view;

/* Returns the exit status. `view` may be NULL. */
int trace_with_view(const struct options *options, const struct view *view);
