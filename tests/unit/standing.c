/* The nearest limit, growth and time left. */
#include "tests/unit/unit.h"

#include "user/diagnose/limit/standing.h"

/* One amount each two seconds. */
#define GROWTH(...) growth_of((const uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

static struct growth growth_of(const uint64_t *amounts, size_t count)
{
	struct trend trend = {0};
	struct growth growth = {0};

	for (size_t i = 0; i < count; i++)
		growth = trend_add(&trend, (struct sample){(1 + 2 * i) * SECOND, amounts[i]});
	return growth;
}

static void assert_leaks(struct growth growth, double per_second)
{
	assert_true(growth.sustained);
	assert_float_equal(growth.per_second, per_second, 0.01);
}

TEST(a_leak_is_timed_from_its_start)
{
	assert_false(GROWTH(100).known);
	assert_leaks(GROWTH(100, 120), 10);
	assert_leaks(GROWTH(100, 100, 100, 100, 120, 140), 10);
	assert_leaks(GROWTH(0, 0, 60, 60, 60, 120, 120, 120, 180, 180), 10);
	assert_leaks(GROWTH(0, 20, 40, 9040, 9060), 10);
	assert_leaks(GROWTH(0, 900, 1800, 1820, 1840, 1860, 1880, 1900, 1920, 1940, 1960, 1980, 2000), 10);
}

TEST(a_jump_a_sawtooth_and_a_leak_that_has_stopped_have_no_forecast)
{
	assert_false(GROWTH(100, 100, 9000, 9000).sustained);
	assert_false(GROWTH(10, 50, 90, 10, 50, 90, 10, 50, 90).sustained);
	assert_false(GROWTH(100, 120, 140, 140, 140).sustained);
	assert_false(GROWTH(140, 120, 100).sustained);
	assert_float_equal(GROWTH(140, 120, 100).per_second, -10, 0.01);
}

TEST(frequent_samples_do_not_shorten_the_memory)
{
	struct trend trend = {0};
	struct growth growth = {0};

	/* A step each three seconds, seen ten times a second. */
	for (uint64_t tenth = 1; tenth <= 310; tenth++)
		growth = trend_add(&trend, (struct sample){tenth * SECOND / 10, tenth / 30 * 300});
	assert_true(growth.sustained);
	assert_in_range((uint64_t)growth.per_second, 80, 120);
}

/* It takes 2,400 more each 24 s, until `stops_at`. */
static struct growth slow_steps(uint64_t stops_at, uint64_t seen_at)
{
	struct trend trend = {0};
	struct growth growth = {0};

	for (uint64_t second = 2; second <= seen_at; second += 2)
		growth = trend_add(&trend,
				   (struct sample){second * SECOND, smaller(second, stops_at) / 24 * 2400});
	return growth;
}

TEST(steps_that_are_far_apart_are_a_leak_until_they_stop)
{
	assert_false(slow_steps(999, 60).sustained);
	for (uint64_t second = 72; second < 200; second += 2)
		assert_leaks(slow_steps(999, second), 100);
	assert_false(slow_steps(120, 180).sustained);
}

static struct sighting quiet_process(void)
{
	return (struct sighting){
		.time_ns = SECOND,
		.usage = {.virtual = 100 * MIB,
			  .data = 50 * MIB,
			  .address_space = 1ULL << 47,
			  .rlimit_as = UNLIMITED,
			  .rlimit_data = UNLIMITED,
			  .mappings = 655,
			  .max_mappings = 65500},
		.own = MIB,
		.available = 999 * MIB,
	};
}

static void assert_nearest(const struct sighting *seen, enum cause cause, unsigned share)
{
	struct standing standing = {0};

	standing_update(&standing, seen);
	assert_int_equal(standing.nearest.cause, cause);
	assert_int_equal(standing.nearest.level, warn_level_of(share));
}

TEST(each_limit_can_be_the_nearest)
{
	struct sighting seen = quiet_process();

	assert_nearest(&seen, CAUSE_MAP_COUNT, 1);
	seen.available = 49 * MIB;
	assert_nearest(&seen, CAUSE_GLOBAL, 2);
	seen.usage.address_space = 2000 * MIB;
	assert_nearest(&seen, CAUSE_ADDRESS_SPACE, 5);
	seen.usage.rlimit_as = 1000 * MIB;
	assert_nearest(&seen, CAUSE_RLIMIT_AS, 10);
	seen.usage.rlimit_data = 100 * MIB;
	assert_nearest(&seen, CAUSE_RLIMIT_DATA, 50);
	seen.cgroup = (struct limit_reading){CAUSE_CGROUP_MEMORY, warn_level_of(60), 60 * MIB, 100 * MIB};
	assert_nearest(&seen, CAUSE_CGROUP_MEMORY, 60);
}

TEST(rates_and_time_left_need_two_looks_at_the_same_limit)
{
	struct sighting seen = quiet_process();
	struct standing standing = {0};

	seen.usage.rlimit_as = 1000 * MIB;
	seen.has_faults = true;
	seen.faults = (struct fault_counts){5000, 70};
	standing_update(&standing, &seen);
	assert_false(standing.has_fault_rates);
	assert_int_equal(standing.time_left_ns, NO_TIME_LEFT_KNOWN);

	seen.time_ns += 2 * SECOND;
	seen.usage.virtual += 100 * MIB;
	seen.faults = (struct fault_counts){5200, 76};
	standing_update(&standing, &seen);
	assert_int_equal(standing.time_left_ns, 16 * SECOND);
	assert_int_equal(standing.fault_rates.minor, 100);
	assert_int_equal(standing.fault_rates.major, 3);

	seen.time_ns += 2 * SECOND;
	seen.usage.mappings = 60000;
	standing_update(&standing, &seen);
	assert_false(standing.growth.known);
	assert_int_equal(standing.time_left_ns, NO_TIME_LEFT_KNOWN);
}

RUN_TESTS(CASE(a_leak_is_timed_from_its_start),
	  CASE(a_jump_a_sawtooth_and_a_leak_that_has_stopped_have_no_forecast),
	  CASE(frequent_samples_do_not_shorten_the_memory),
	  CASE(steps_that_are_far_apart_are_a_leak_until_they_stop), CASE(each_limit_can_be_the_nearest),
	  CASE(rates_and_time_left_need_two_looks_at_the_same_limit))
