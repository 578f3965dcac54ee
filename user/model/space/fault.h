/* A crash signal, with what the model knew of its address then. A handler may change all that. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/space/space.h"

/* In the order of how likely each is to have led to a death. */
enum fault_state {
	FAULT_RETRIED, /* its handler returned to the same instruction */
	FAULT_REDIRECTED, /* its handler returned to somewhere else */
	FAULT_OPEN, /* its handler has not returned: it is running, or jumped out */
	FAULT_FATAL, /* it had no handler */
};

struct fault {
	struct signal_event signal;
	struct stack *stack;
	enum fault_state state;
	uint64_t resumed_ip;
	struct region
		released; /* the latest release of the address; like the next three, all zero for none */
	struct region live;
	struct region below; /* the end of the mapping just below, or of the memory below a guard */
	struct region guard;
	bool live_has_twin; /* a neighbour of `live` came from the same call, as a guard page's does */
	struct region stack_block; /* what one call made of the memory above the address, or all of that */
	bool is_overcommit_strict; /* read only for a stack that did not grow */
	char *file; /* untrusted; mapped at the address */
	enum disk_room disk_room;
	bool has_registers;
	uint64_t registers[REGISTER_COUNT];
};

/* Takes over `file`. */
void fault_init(struct fault *fault, const struct signal_event *signal, struct stack *stack,
		const struct space *space, char *file);

/* The munmap that caused a fault can be heard of after it. */
void fault_catch_up(struct fault *fault, const struct space *space);

void fault_release(struct fault *fault);

/* The kernel calls a guard that MADV_GUARD_INSTALL made unmapped, though it lies inside a mapping. */
bool fault_may_be_in_guard(const struct signal_event *signal);

/* By the kernel's word, which overrules the model's. */
static inline bool fault_is_in_mapping(const struct signal_event *signal)
{
	return signal->around.at.end && signal->around.at.start <= signal->address;
}
