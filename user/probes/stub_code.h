/* The instructions of a stub, and of its relay. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In a handler's array, each of which holds the same program. */
#define HANDLER_SLOTS 2

enum stub_role {
	STUB_ALONE,
	STUB_BEFORE_RELAY,
	STUB_RELAY,
};

struct stub_site {
	uint32_t btf_id;
	bool is_tracepoint; /* or else the return of a function */
	short descriptor_at; /* among the registers, if only standard output and error matter */
};

/* Two maps, in which the stubs leave word for their relays. */
struct batons {
	int by_cpu;
	int by_thread;
};

struct stub_plan {
	struct stub_site site;
	int handler_array;
	struct batons batons; /* not for STUB_ALONE */
	uint32_t index; /* among the stubs that share those */
};

/* These return a descriptor, or a negative number. */
int stub_load(const struct stub_plan *plan, enum stub_role role);
int stub_load_empty(uint32_t function);

struct batons batons_create(uint32_t stubs);

/* For how many calls that stub's relay has stood in. */
uint64_t batons_missed(const struct batons *batons, uint32_t index);
