/*
 * A child process that does whatever a user could make hang or crash: it walks paths, reads files, and runs
 * libdw on them. A thread would not do, as one that waits for FUSE or NFS keeps its process from ending.
 *
 * memtrace waits for each errand, but not for ever. When one fails the worker is killed, and the next errand
 * starts another.
 */
#pragma once

#include <stddef.h>

#include "user/worker/suspects.h"

#define ERRAND_MOST_BYTES (1 << 20)

/* Runs in the worker, on a copy of the data and of the lent descriptor. Returns a descriptor to hand back, or
 * -1. */
typedef int errand_task(void *data, int lent);

struct errand {
	errand_task *task;
	void *data; /* is copied back, as far as the task got */
	size_t size;
	const int *lend; /* closing any but an O_PATH or memfd descriptor can stall */
	int *found; /* gets the task's descriptor, or -1 */
	unsigned generation; /* of the worker that the data points into; 0 if any will do */
	const struct suspect *suspect; /* may point into the data, for the task to change */
	bool even_if_avoided;
	const char *subject; /* what a complaint names; untrusted */
};

/* Returns 0, -EAGAIN if it was not tried, or another negative errno after a complaint. */
int worker_run(const struct errand *errand);

/* Changes whenever a worker is lost, and with it all that it had open. */
unsigned worker_generation(void);

/* 0 while there is none. */
pid_t worker_pid(void);
