/* A workload and its test take turns through files in the current folder. */
#pragma once

#include "scenario.h"

/* Enough to fill the ring with calls, at full detail. */
#define FLOOD_ROUNDS 60000

/* Enough to fill it with news of code, at any detail. */
#define CODE_FLOOD_ROUNDS 9000

static inline void give_cue(const char *name)
{
	REQUIRE(close(creat(name, 0644)) == 0);
}

static inline void await_cue(const char *name)
{
	for (int left = 30000; access(name, F_OK); left--)
		REQUIRE(left && usleep(10000) == 0);
}

static inline void flood(size_t rounds)
{
	for (; rounds; rounds--)
		REQUIRE(munmap(must_map(PAGE, RW, ANON), PAGE) == 0);
}

/* Leaves room for nothing but deaths: forks that end at once use up what mappings may not. */
static inline void fill_ring(void)
{
	int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	for (int i = 0; i < CODE_FLOOD_ROUNDS; i++)
		REQUIRE(munmap(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0), PAGE) == 0);
	for (int i = 0; i < 1000; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): the quickest arrival */
		if (vfork() == 0)
			_exit(0);
		REQUIRE(wait(NULL) > 0);
	}
}
