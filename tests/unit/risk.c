#include "tests/unit/unit.h"

#include "user/model/runtime/risk.h"

struct trial {
	struct risk risk;
	struct runtime_reading reading;
	uint64_t now, cpu;
};

#define TRIAL                                                                                                \
	{                                                                                                    \
		.reading = {.limits[POOL_HEAP] = 100 * MIB, .heap_room = 100 * MIB }                         \
	}

/* Returns whether it is watched after that many seconds, at that share of a CPU. */
static bool run_for(struct trial *trial, unsigned seconds, unsigned cpu_percent)
{
	while (seconds--) {
		trial->now += SECOND;
		trial->cpu += SECOND / 100 * cpu_percent;
		risk_note_cpu_time(&trial->risk, trial->cpu, trial->now);
		risk_note_reading(&trial->risk, &trial->reading, trial->now);
	}
	return risk_is_worth_watching(&trial->risk, trial->now);
}

TEST(a_busy_process_is_watched_at_first_and_an_idle_one_always)
{
	struct trial trial = TRIAL;

	assert_true(run_for(&trial, 2, 100));
	assert_false(run_for(&trial, 3, 100));
	assert_true(run_for(&trial, 100, 2));
}

TEST(a_new_peak_counts_and_garbage_that_comes_back_does_not)
{
	struct trial trial = TRIAL;

	assert_false(run_for(&trial, 10, 100));
	trial.reading.used[POOL_HEAP] = 90 * MIB;
	assert_true(run_for(&trial, 1, 100));
	trial.reading.used[POOL_HEAP] = 30 * MIB;
	assert_false(run_for(&trial, 5, 100));
	trial.reading.used[POOL_HEAP] = 90 * MIB;
	assert_false(run_for(&trial, 1, 100));
}

TEST(a_nearly_full_heap_and_a_late_error_are_watched)
{
	struct trial trial = TRIAL;

	trial.reading.heap_kept = 80 * MIB;
	assert_true(run_for(&trial, 100, 100));
	trial.reading.heap_kept = 60 * MIB;
	assert_false(run_for(&trial, 1, 100));
	trial.reading.errors[POOL_METASPACE] = 1;
	assert_true(run_for(&trial, 30, 100));
	assert_false(run_for(&trial, 60, 100));
}

RUN_TESTS(CASE(a_busy_process_is_watched_at_first_and_an_idle_one_always),
	  CASE(a_new_peak_counts_and_garbage_that_comes_back_does_not),
	  CASE(a_nearly_full_heap_and_a_late_error_are_watched))
