#include "user/worker/suspects.h"

#include <sys/wait.h>

#include "user/base/base.h"
#include "user/base/clock.h"

#define STALLS_CAP 64
#define STALLS_OF_A_USER_CAP 4
#define AVOIDED_FOR (60 * SECOND)

/* A user may keep memtrace waiting for so long at once, and then for a tenth of the time. */
#define ALLOWANCE (20 * SECOND)
#define PAYBACK 10

static struct stall {
	struct suspect suspect;
	pid_t worker; /* 0 once it has gone */
	uint64_t until_ns;
} stalls[STALLS_CAP];
static size_t stall_count;

/* When each has paid its waits back. Users whose ids collide share an allowance. */
static uint64_t clear_ns[1021];

static void forget_old_stalls(uint64_t now)
{
	for (size_t i = stall_count; i--;) {
		if (stalls[i].worker && waitpid(stalls[i].worker, NULL, WNOHANG))
			stalls[i].worker = 0;
		if (!stalls[i].worker && now >= stalls[i].until_ns)
			stalls[i] = stalls[--stall_count];
	}
}

bool suspect_is_avoided(const struct suspect *suspect)
{
	uint64_t now = monotonic_ns();
	size_t by_user = 0, stuck = 0;

	forget_old_stalls(now);
	for (const struct stall *stall = stalls; stall < stalls + stall_count; stall++) {
		stuck += stall->worker != 0;
		if (stall->suspect.user != suspect->user)
			continue;
		if (suspect->kind && stall->suspect.kind == suspect->kind &&
		    stall->suspect.place == suspect->place)
			return true;
		by_user++;
	}
	return stuck == STALLS_CAP || (suspect->user && (by_user >= STALLS_OF_A_USER_CAP ||
							 clear_ns[suspect->user % ARRAY_SIZE(clear_ns)] >
								 now + PAYBACK * ALLOWANCE));
}

void suspect_charge(const struct suspect *suspect, uint64_t waited_ns)
{
	uint64_t *clear = &clear_ns[suspect->user % ARRAY_SIZE(clear_ns)];

	if (suspect->user)
		*clear = larger(*clear, monotonic_ns()) + PAYBACK * waited_ns;
}

void suspect_blame(const struct suspect *suspect, pid_t worker)
{
	size_t slot = stall_count < STALLS_CAP ? stall_count++ : 0;

	/* A full table has an entry without a worker, or this one would not have been started. */
	while (stall_count == STALLS_CAP && slot + 1 < STALLS_CAP && stalls[slot].worker)
		slot++;
	stalls[slot] = (struct stall){*suspect, worker, suspect->kind ? monotonic_ns() + AVOIDED_FOR : 0};
}
