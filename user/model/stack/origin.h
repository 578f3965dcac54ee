/* One traced call or page fault, kept for as long as some range of memory remembers it. */
#pragma once

#include "user/model/event/event.h"
#include "user/model/stack/stack.h"

/* Calls that the probe hashed alike. Those without a stack borrow from those with one. */
struct call_site {
	uint64_t key;
	unsigned references;
	uint32_t unsampled; /* calls since the last stack */
	struct stack *first;
	struct stack *latest;
	UT_hash_handle hh;
};

struct origin {
	unsigned references;
	enum call call; /* CALL_NONE for a page fault, or for a mapping that was only listed */
	uint32_t tid;
	uint32_t host_tid;
	uint32_t stands_for; /* with a stack: itself, and its site's calls since the last stack */
	bool before_trace;
	bool reservation; /* made inaccessible and uncommitted */
	uint8_t touch_kind;
	uint64_t time_ns;
	uint64_t touched_bytes;
	struct stack *stack;
	struct call_site *site;
	char thread[COMM_SIZE]; /* untrusted bytes, like `name` */
	char name[FILE_NAME_SIZE]; /* of the mapped file, or such as "[stack]" */
};

struct origin *origin_new(const struct event *event);

/* For a mapping that exec made, or that was there first. */
struct origin *origin_listed(const char *name, bool before_trace, uint64_t time_ns);

struct origin *origin_ref(struct origin *origin);
void origin_unref(struct origin *origin);
void origin_replace(struct origin **slot, struct origin *origin);

/* Its own stack, else its site's if the samples agree, else NULL. They must have been unwound. */
struct stack *origin_stack(const struct origin *origin);
