/* Thinning a quantity over time, and the budget for drawing it. */
#include "tests/unit/unit.h"

#include "user/model/finding/ration.h"
#include "user/model/space/history.h"
#include "user/model/space/samples.h"

#define TAKEN 3000

static uint64_t distance(uint64_t a, uint64_t b)
{
	return larger(a, b) - smaller(a, b);
}

/* Where a chart of the curve would be at that time. */
static double charted(const struct curve *curve, uint64_t time_ns)
{
	const struct sample *after = curve->sample + 1;

	while (after->time_ns < time_ns)
		after++;

	const struct sample *before = after - 1;
	double share = (double)(time_ns - before->time_ns) / (double)(after->time_ns - before->time_ns);

	return (double)before->value + share * ((double)after->value - (double)before->value);
}

static void check_walk(uint64_t generator, size_t room)
{
	static struct sample taken[TAKEN];
	struct sample kept[SAMPLES_CAP], now = {1, GIB};
	uint64_t peak = 0, kept_peak = 0;
	size_t count = 0, at = 0;

	for (size_t i = 0; i < TAKEN; i++) {
		uint64_t stride = 1ULL << next_random(&generator, 30);

		now.time_ns += 1 + next_random(&generator, 1ULL << next_random(&generator, 40));
		now.value = subtract_capped(now.value + next_random(&generator, 2 * stride), stride);
		taken[i] = now;
		peak = larger(peak, now.value);
		count = samples_add(kept, count, room, now);
		assert_in_range(count, 1, room);
		assert_memory_equal(&kept[0], &taken[0], sizeof(now));
		assert_memory_equal(&kept[count - 1], &now, sizeof(now));
	}
	for (size_t i = 0; i < count; i++) {
		while (at < TAKEN && taken[at].time_ns != kept[i].time_ns)
			at++;
		assert_true(at < TAKEN);
		assert_int_equal(kept[i].value, taken[at++].value);
		kept_peak = larger(kept_peak, kept[i].value);
	}
	assert_true(peak - kept_peak <= peak / 128);
}

TEST(what_is_kept_was_taken_and_has_the_first_the_last_and_the_peak)
{
	for (uint64_t seed = test_seed(); seed < test_seed() + 24; seed++)
		check_walk(seed, 4 << seed % 6);
}

TEST(late_samples_fall_into_place)
{
	uint64_t generator = test_seed();
	struct curve curve = {0};

	for (uint64_t i = 0; i < TAKEN; i++) {
		curve_add(&curve, 10 * i + next_random(&generator, 100), next_random(&generator, GIB));
		for (size_t j = 1; j < curve.count; j++)
			assert_true(curve.sample[j - 1].time_ns <= curve.sample[j].time_ns);
	}
	assert_in_range(curve.count, SAMPLES_CAP / 2, SAMPLES_CAP);
	curve_release(&curve);
}

TEST(a_level_takes_two_samples_however_long_it_lasts)
{
	struct curve curve = {0};

	for (uint64_t second = 1; second <= TAKEN; second++)
		curve_add(&curve, second * SECOND, GIB + second % 2 * PAGE);
	assert_int_equal(curve.count, 2);
	assert_int_equal(curve.sample[1].time_ns, TAKEN * SECOND);
	curve_release(&curve);
}

TEST(a_slow_leak_is_not_taken_for_a_level)
{
	struct curve curve = {0};

	for (uint64_t second = 0; second <= 20000; second++)
		curve_add(&curve, second * SECOND, GIB + subtract_capped(second, 10000) * 100 * KIB);
	assert_true(distance((uint64_t)charted(&curve, 10000 * SECOND), GIB) < GIB / 100);
	assert_true(distance((uint64_t)charted(&curve, 15000 * SECOND), GIB + 500000 * KIB) < GIB / 100);
	curve_release(&curve);
}

TEST(the_last_milliseconds_keep_their_shape_after_a_restless_week)
{
	uint64_t generator = test_seed(), week = 7ULL * 24 * 3600 * SECOND;
	struct curve curve = {0};

	for (uint64_t time_ns = 0; time_ns < week; time_ns += 60 * SECOND)
		curve_add(&curve, time_ns, GIB + next_random(&generator, 100 * MIB));
	for (uint64_t step = 0; step <= 100; step++)
		curve_add(&curve, week + step * MILLISECOND, GIB + step * step * MIB);
	for (uint64_t step = 0; step <= 100; step++)
		assert_true(distance((uint64_t)charted(&curve, week + step * MILLISECOND),
				     GIB + step * step * MIB) < 200 * MIB);
	curve_release(&curve);
}

TEST(a_curve_is_read_only_up_to_the_time_asked)
{
	struct sample samples[SAMPLES_CAP];
	struct curve curve = {0};

	for (uint64_t i = 1; i <= 10; i++)
		curve_add(&curve, i * SECOND, i * MIB);
	assert_int_equal(curve_until(&curve, 0, samples), 0);
	assert_int_equal(curve_until(&curve, 4 * SECOND, samples), 4);
	assert_int_equal(samples[3].value, 4 * MIB);
	curve_release(&curve);
}

static void fill(struct curve *curve)
{
	for (uint64_t i = 1; i <= SAMPLES_CAP; i++)
		curve_add(curve, i, i * MIB);
}

TEST(all_curves_share_a_cap_and_get_room_back)
{
	static struct curve curves[ALL_SAMPLES_CAP / SAMPLES_CAP + 1];
	struct curve *last = &curves[ARRAY_SIZE(curves) - 1];

	for (struct curve *curve = curves; curve <= last; curve++)
		fill(curve);
	assert_int_equal(last[-1].count, SAMPLES_CAP);
	assert_int_equal(last->count, 4);
	assert_int_equal(last->sample[3].value, SAMPLES_CAP * MIB);
	for (struct curve *curve = curves; curve <= last; curve++)
		curve_release(curve);
	fill(last);
	assert_int_equal(last->count, SAMPLES_CAP);
	curve_release(last);
}

static uint64_t use_up(struct ration *ration, enum severity severity, uint64_t now)
{
	uint64_t units = 0;

	for (; ration_allows(ration, severity, now); units++)
		ration_spend(ration, 1, now);
	return units;
}

TEST(a_storm_leaves_a_ration_for_what_is_graver_and_time_refills_it)
{
	struct ration ration = {0};

	assert_int_equal(use_up(&ration, SEVERITY_NOTICE, SECOND), RATION_BURST / 2);
	assert_int_equal(use_up(&ration, SEVERITY_WARNING, SECOND), RATION_BURST / 4);
	assert_int_equal(use_up(&ration, SEVERITY_CRITICAL, SECOND), RATION_BURST / 4);
	assert_in_range(use_up(&ration, SEVERITY_CRITICAL, 2 * SECOND), RATION_PER_SECOND,
			RATION_PER_SECOND + 1);
	assert_int_equal(use_up(&ration, SEVERITY_CRITICAL, 1000 * SECOND), RATION_BURST);
}

RUN_TESTS(CASE(what_is_kept_was_taken_and_has_the_first_the_last_and_the_peak),
	  CASE(late_samples_fall_into_place), CASE(a_level_takes_two_samples_however_long_it_lasts),
	  CASE(a_slow_leak_is_not_taken_for_a_level),
	  CASE(the_last_milliseconds_keep_their_shape_after_a_restless_week),
	  CASE(a_curve_is_read_only_up_to_the_time_asked), CASE(all_curves_share_a_cap_and_get_room_back),
	  CASE(a_storm_leaves_a_ration_for_what_is_graver_and_time_refills_it))
