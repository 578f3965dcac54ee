/*
 * A hardware watchpoint on one word, in each of a process's threads.
 *
 * None is inherited: only one that is not can be given an allowance of traps, after which the kernel turns it
 * off. So a busy word cannot slow its process, even while memtrace is stopped.
 */
#pragma once

#include "user/probes/probes.h"

#define WATCHED_THREADS_CAP 512

struct watchpoint {
	uint64_t address; /* 0 while it is not set */
	unsigned grant; /* of traps, to a thread at a time */
	size_t count;
	size_t first_count; /* of the threads that it was set in at first */
	struct watched_thread {
		uint32_t tid;
		int descriptor;
		unsigned traps_left;
	} threads[WATCHED_THREADS_CAP];
};

/* Returns 0, or the negative errno if no thread could be given it. */
int watchpoint_set(struct watchpoint *watchpoint, struct probes *probes, uint64_t address,
		   const uint32_t *tids, size_t count);

/* For a thread that has started since. If there is no room, it takes the place of one that was added so. */
void watchpoint_add_thread(struct watchpoint *watchpoint, struct probes *probes, uint32_t tid);

/* Returns whether that thread's next write would still be seen. */
bool watchpoint_count_trap(struct watchpoint *watchpoint, uint32_t tid);

/* Gives more traps to the threads that are short of them. */
void watchpoint_renew(struct watchpoint *watchpoint);

void watchpoint_clear(struct watchpoint *watchpoint);
