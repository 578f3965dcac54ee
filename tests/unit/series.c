#include "tests/unit/unit.h"

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/output/metrics/metrics.h"

static void die(struct deaths *deaths, const char *container, uint64_t wall)
{
	struct finding death = {.kind = KIND_OOM_KILL, .cause = CAUSE_CGROUP};

	set_text(death.workload.names.container, "%s", container);
	deaths_add(deaths, &death, wall);
}

TEST(ten_thousand_containers_stay_under_the_cap_and_lose_no_count)
{
	struct deaths deaths = {0};
	uint64_t total = 0;
	char name[16];

	for (unsigned i = 0; i < 10000; i++) {
		set_text(name, "job-%u", i);
		die(&deaths, name, i * MILLISECOND);
	}
	assert_int_equal(deaths.count, DEATH_SERIES_CAP + 1);
	for (size_t i = 0; i < deaths.count; i++)
		total += deaths.series[i].count;
	assert_int_equal(total, 10000);
	assert_string_equal(deaths.series[DEATH_SERIES_CAP].workload, "other");

	die(&deaths, "later", 7200 * SECOND);
	assert_int_equal(deaths.count, DEATH_SERIES_CAP + 1);
	assert_string_equal(deaths.series[0].workload, "later");
	assert_int_equal(deaths.series[0].count, 1);
	free(deaths.series);
}

TEST(the_nearest_are_kept_each_with_its_maximum)
{
	static struct nearest nearest;
	uint64_t generator = test_seed();
	uint32_t highest[20] = {0};
	char comm[16];

	for (int i = 0; i < 200; i++) {
		unsigned who = next_random(&generator, ARRAY_SIZE(highest));
		uint32_t level = next_random(&generator, 10000) * ARRAY_SIZE(highest) + who;

		set_text(comm, "%u", who);
		highest[who] = larger(highest[who], level);
		if (nearest_has_room(&nearest, CAUSE_MAP_COUNT, level))
			nearest_add(&nearest, CAUSE_MAP_COUNT, level, comm, &(struct workload){0});
	}
	assert_int_equal(nearest.to[0].count, NEAREST_SERIES);
	for (size_t i = 0; i < NEAREST_SERIES; i++) {
		const struct nearest_series *series = &nearest.to[0].series[i];
		size_t nearer = 0;

		assert_int_equal(series->level, highest[strtoul(series->comm, NULL, 10)]);
		for (size_t who = 0; who < ARRAY_SIZE(highest); who++)
			nearer += highest[who] > series->level;
		assert_true(nearer < NEAREST_SERIES);
	}
}

TEST(labels_are_escaped)
{
	static struct metrics metrics;
	static struct vitals vitals;
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	nearest_add(&vitals.nearest, CAUSE_MAP_COUNT, WHOLE_LEVEL / 2, "a\"} 1 %s\\", &(struct workload){0});
	prometheus_print(file, &metrics, &vitals);
	assert_int_equal(fclose(file), 0);
	assert_contains(text, "{limit=\"map_count\",comm=\"a\\\"} 1 %s\\\\\",workload=\"none\"} 0.500000\n");
	free(text);
}

RUN_TESTS(CASE(ten_thousand_containers_stay_under_the_cap_and_lose_no_count),
	  CASE(the_nearest_are_kept_each_with_its_maximum), CASE(labels_are_escaped))
