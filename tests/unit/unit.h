/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "user/base/units.h"

#define PAGE 4096ULL

#define TEST(name) static void name(void **state)
#define RUN_TESTS(...)                                                                                       \
	int main(void)                                                                                       \
	{                                                                                                    \
		const struct CMUnitTest tests[] = {__VA_ARGS__};                                             \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                             \
	}
#define CASE cmocka_unit_test

#define assert_contains(text, part)                                                                          \
	do {                                                                                                 \
		if (!strstr(text, part))                                                                     \
			fail_msg("no \"%s\" in \"%s\"", part, text);                                         \
	} while (0)

/* SEED=N tries other sequences. */
static inline uint64_t test_seed(void)
{
	const char *seed = getenv("SEED");

	return seed ? strtoull(seed, NULL, 10) : 1;
}

static inline uint64_t next_random(uint64_t *generator, uint64_t bound)
{
	*generator += 0x9e3779b97f4a7c15ULL;
	return hash_mix(hash_mix(0, *generator), 0) % bound;
}
