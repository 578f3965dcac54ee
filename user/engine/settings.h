/* What a trace was asked to do. */
#pragma once

#include "user/output/output.h"
#include "user/probes/probes.h"

struct trace_settings {
	struct probes_config probes;
	const uint32_t *pids;
	size_t pid_count;
	const char *command; /* its name, if pids[0] is a child that waits to exec it */
	bool events;
	bool until_stopped;
	bool no_watchpoints;
	uint64_t interval_ns; /* of the vitals */
	const char *state;
	const struct outputs *outputs;
};

static inline bool traces_named_processes(const struct trace_settings *settings)
{
	return settings->probes.scope == SCOPE_PIDS;
}
