/* What the outputs hear of a trace as a whole. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/finding/kinds.h"

struct trace_start {
	const char *subject; /* what is traced, in words */
	const char *kernel;
	enum detail detail;
	bool until_stopped;
	const struct hook_state *hooks;
	size_t hook_count;
};

struct trace_end {
	uint64_t events;
	uint64_t lost;
	uint64_t processes;
	uint64_t growing; /* processes that had not stopped growing when they or the trace ended */
	uint64_t findings[SEVERITY_COUNT];
	enum cause notice_cause; /* of the latest notice */
};
