/* Turns the probes' records into the model's events. Nothing above this folder knows the records. */
#pragma once

#include "bpf/wire/records.h"
#include "user/probes/nvidia_calls.h"

/* A stack's own record follows it at once, but other CPUs' can come between. */
#define WAITING_STACKS 512

/* Starts as all zero but for its handler. */
struct decoder {
	event_handler *handle;
	void *context;
	struct waiting_stack {
		uint32_t host_tid;
		uint64_t ticket;
		struct stack *stack;
	} waiting[WAITING_STACKS];
	size_t newest_waiting;
	struct nvidia_layout layout;
	uint64_t layout_read_ns;
};

/* How long the record is, given that `size` bytes of it are there. SIZE_MAX if it is none. */
size_t record_size(const struct wire_header *header, size_t size);

/* The record must be whole. An event's stack is not yet bound to the code of its process. */
void decode_record(struct decoder *decoder, const struct wire_header *record);

/* Returns a new string of untrusted bytes: "/a/b", or ".../b" if the probe ran out of room. */
char *join_path(const struct wire_path *path);

void decoder_release(struct decoder *decoder);
