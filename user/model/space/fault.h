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
	struct region released; /* the latest release of the address; like the next two, all zero for none */
	struct region live;
	struct region below; /* the end of the mapping just below */
	bool live_has_twin; /* a neighbour of `live` came from the same call, as a guard page's does */
	uint64_t stack_bytes; /* of the call that made the thread's stack */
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

/* By the kernel's word, which overrules the model's. */
static inline bool fault_is_in_mapping(const struct signal_event *signal)
{
	return signal->around.at.end && signal->around.at.start <= signal->address;
}
