#include "user/engine/heap/watchpoints.h"

#include <sys/resource.h>
#include <unistd.h>

#define DESCRIPTORS_CAP 4096
#define LATER_THREADS 64

/* Over the threads of one watchpoint, but each gets at least LEAST_GRANT. */
#define GRANTED_TRAPS 1024
#define LEAST_GRANT 32

static size_t descriptors;

/* Most descriptors are left for the files that stacks need. */
static int add_thread(struct watchpoint *watchpoint, struct probes *probes, uint32_t tid)
{
	struct rlimit limit;

	if (watchpoint->count == WATCHED_THREADS_CAP || getrlimit(RLIMIT_NOFILE, &limit) ||
	    descriptors >= smaller(limit.rlim_cur / 4, DESCRIPTORS_CAP))
		return -EMFILE;

	int descriptor = probes_set_breakpoint(
		probes, &(struct breakpoint){tid, watchpoint->address, .writes = watchpoint->grant});

	if (descriptor < 0)
		return descriptor;
	watchpoint->threads[watchpoint->count++] =
		(struct watched_thread){tid, descriptor, watchpoint->grant};
	descriptors++;
	return 0;
}

int watchpoint_set(struct watchpoint *watchpoint, struct probes *probes, uint64_t address,
		   const uint32_t *tids, size_t count)
{
	*watchpoint = (struct watchpoint){address, .grant = larger(GRANTED_TRAPS / (count + 1), LEAST_GRANT)};

	int error = -ESRCH;

	for (size_t i = 0; i < count && (!error || error == -ESRCH); i++)
		error = add_thread(watchpoint, probes, tids[i]);
	error = watchpoint->count ? 0 : error;
	watchpoint->first_count = watchpoint->count;
	watchpoint->address = error ? 0 : address;
	return error;
}

static struct watched_thread *find_thread(struct watchpoint *watchpoint, uint32_t tid)
{
	for (size_t i = 0; i < watchpoint->count; i++)
		if (watchpoint->threads[i].tid == tid)
			return &watchpoint->threads[i];
	return NULL;
}

void watchpoint_add_thread(struct watchpoint *watchpoint, struct probes *probes, uint32_t tid)
{
	if (!watchpoint->address || find_thread(watchpoint, tid))
		return;
	/* Where each request has a thread of its own, the older ones have gone. */
	if (watchpoint->count == watchpoint->first_count + LATER_THREADS) {
		struct watched_thread *oldest = &watchpoint->threads[watchpoint->first_count];

		(void)close(oldest->descriptor);
		descriptors--;
		memmove(oldest, oldest + 1, (LATER_THREADS - 1) * sizeof(*oldest));
		watchpoint->count--;
	}
	(void)add_thread(watchpoint, probes, tid);
}

bool watchpoint_count_trap(struct watchpoint *watchpoint, uint32_t tid)
{
	struct watched_thread *thread = find_thread(watchpoint, tid);

	return thread && thread->traps_left && --thread->traps_left;
}

void watchpoint_renew(struct watchpoint *watchpoint)
{
	for (struct watched_thread *thread = watchpoint->threads;
	     thread < watchpoint->threads + watchpoint->count; thread++) {
		if (thread->traps_left > watchpoint->grant / 2)
			continue;
		watchpoint_allow(thread->descriptor, watchpoint->grant - thread->traps_left);
		thread->traps_left = watchpoint->grant;
	}
}

void watchpoint_clear(struct watchpoint *watchpoint)
{
	descriptors -= watchpoint->count;
	while (watchpoint->count)
		(void)close(watchpoint->threads[--watchpoint->count].descriptor);
	watchpoint->address = 0;
}
