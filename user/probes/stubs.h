/* Small programs at the ends of system calls, which jump to a handler that is verified only once. */
#pragma once

#include <stddef.h>

#include "user/probes/stub_code.h"

#define MAX_STUBS 60

/* The wrappers' prototypes differ in a parameter's name, and newer kernels want a handler for each. */
#define STUB_HANDLERS 2

struct attached {
	int program;
	int link;
};

struct stub {
	struct attached own, relay;
	uint64_t skipped_before, relayed_before; /* until both were there */
};

struct stubs {
	int handler_arrays[STUB_HANDLERS];
	struct stub each[MAX_STUBS];
	size_t count;
	struct batons batons;
	uint64_t misses; /* as last read */
	bool have_relays;
	bool open;
};

void stubs_open(struct stubs *stubs, bool with_relays);

/* It does nothing yet. Returns which handler it will jump to, or -1 if the kernel refuses it. */
int stubs_add(struct stubs *stubs, const struct stub_site *site);

/* Has them jump to that program. Sets errno if not. */
bool stubs_connect(const struct stubs *stubs, size_t handler, int program);

/* How many calls the relay of that stub has stood in for. */
uint64_t stubs_relayed(const struct stubs *stubs, size_t index);

/* How many calls the kernel has not shown, as it had preempted a stub on the same CPU and no relay stood in.
 */
uint64_t stubs_misses(struct stubs *stubs);

void stubs_close(struct stubs *stubs);
