#include "user/base/clock.h"

#include <time.h>

#include "user/base/units.h"

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	(void)clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t wall_ns(uint64_t monotonic)
{
	return read_clock(CLOCK_REALTIME) - monotonic_ns() + monotonic;
}
