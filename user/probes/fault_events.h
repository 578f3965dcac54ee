/* perf's software event for page faults, on every CPU: for an architecture that has no tracepoint for them.
 */
#pragma once

#include <bpf/libbpf.h>

struct fault_events {
	struct bpf_link **links;
	int count;
};

/* False, with errno, if it could not be attached. A CPU that is offline is passed over. */
bool fault_events_attach(struct fault_events *events, const struct bpf_program *program);

void fault_events_detach(struct fault_events *events);
