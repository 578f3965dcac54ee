/* Merging the ranges of a layout. */
#include "tests/unit/unit.h"

#include "user/diagnose/holders/ranges.h"

#define MANY 4000

static struct range ranges[MANY];
static size_t count;

static struct range *append(uint64_t gap, uint64_t bytes, int site)
{
	uint64_t start = (count ? ranges[count - 1].end : 0) + gap;

	ranges[count] = (struct range){start,	      start + bytes,	     bytes,
				       .mappings = 1, .site = (int16_t)site, .has_protection = true};
	return &ranges[count++];
}

static uint64_t random_size(uint64_t *generator)
{
	return PAGE * (1 + next_random(generator, 1ULL << next_random(generator, 20)));
}

static void fill_at_random(uint64_t *generator)
{
	size_t wanted = 1 + next_random(generator, MANY);
	int site = NO_SITE;

	for (count = 0; count < wanted;) {
		uint64_t gap = next_random(generator, 3) ? 0 : random_size(generator);

		if (!next_random(generator, 8))
			site = (int)next_random(generator, 1 + MAX_SITES) - 1;

		struct range *range = append(gap, random_size(generator), site);

		range->protection = !next_random(generator, 20);
		range->name = next_random(generator, 20) ? "a" : "b";
		range->continues = !gap && !next_random(generator, 4);
	}
}

/* Returns the first part that lies beyond `whole`. */
static const struct range *check_parts(const struct range *whole, const struct range *first,
				       const struct range *end)
{
	uint64_t bytes = 0, mappings = 0, largest_gap = 0, by_site[1 + MAX_SITES] = {0};
	bool one_name = true, one_protection = true;
	const struct range *part = first;

	assert_int_equal(whole->start, first->start);
	for (; part < end && part->start < whole->end; part++) {
		bytes += part->bytes;
		by_site[1 + part->site] += part->bytes;
		mappings += part == first || !part->continues;
		largest_gap = larger(largest_gap, part == first ? 0 : part->start - part[-1].end);
		one_name &= strcmp(part->name, first->name) == 0;
		one_protection &= part->protection == first->protection;
	}
	assert_int_equal(whole->end, part[-1].end);
	assert_int_equal(whole->bytes, bytes);
	assert_int_equal(whole->mappings, mappings);
	assert_int_equal(whole->largest_gap, largest_gap);
	assert_ptr_equal(whole->name, one_name ? first->name : NULL);
	assert_int_equal(whole->has_protection, one_protection);
	for (size_t i = 0; i <= MAX_SITES; i++)
		assert_true(by_site[i] <= by_site[1 + whole->site]);
	return part;
}

static uint64_t largest_gap_between(const struct range *list, size_t length)
{
	uint64_t largest = 0;

	for (size_t i = 1; i < length; i++)
		largest = larger(largest, list[i].start - list[i - 1].end);
	return largest;
}

TEST(merged_ranges_add_up_their_parts_and_leave_the_largest_gap_open)
{
	static struct range parts[MANY];

	for (uint64_t seed = test_seed(); seed < test_seed() + 200; seed++) {
		uint64_t generator = seed;
		size_t cap = 2 + next_random(&generator, seed % 2 ? 8 : RANGES_CAP);
		const struct range *part = parts;

		fill_at_random(&generator);
		memcpy(parts, ranges, sizeof(ranges));

		size_t left = ranges_merge(ranges, count, cap);

		assert_in_range(left, count <= cap ? count : 1, smaller(count, cap));
		for (size_t i = 0; i < left; i++)
			part = check_parts(&ranges[i], part, parts + count);
		assert_ptr_equal(part, parts + count);
		assert_int_equal(largest_gap_between(ranges, left), largest_gap_between(parts, count));
	}
}

TEST(a_big_holder_keeps_its_edges_among_many_small_gaps)
{
	for (count = 0; count < MANY;)
		append(count / 1000 == 2 ? 0 : PAGE, PAGE, count / 1000 == 2 ? 0 : 1);

	size_t left = ranges_merge(ranges, count, 8);
	uint64_t held = 0;

	for (size_t i = 0; i < left; i++)
		held += ranges[i].site == 0 ? ranges[i].bytes : 0;
	assert_int_equal(held, 1000 * PAGE);
}

TEST(equal_gaps_stay_open_all_over_the_map)
{
	for (count = 0; count < MANY;)
		append(PAGE, PAGE, 0);

	size_t left = ranges_merge(ranges, count, 64);

	assert_int_equal(left, 64);
	for (size_t i = 0; i < left; i++)
		assert_in_range(ranges[i].mappings, 1, 2 * MANY / 64);
}

TEST(a_crowd_of_mappings_stays_apart_from_the_reservation_that_it_was_cut_from)
{
	for (count = 0; count < MANY - 1;)
		append(0, PAGE, 0);
	append(0, GIB, 0);
	assert_int_equal(ranges_merge(ranges, count, RANGES_CAP), 2);
	assert_int_equal(ranges[0].mappings, MANY - 1);
	assert_int_equal(ranges[1].bytes, GIB);
}

RUN_TESTS(CASE(merged_ranges_add_up_their_parts_and_leave_the_largest_gap_open),
	  CASE(a_big_holder_keeps_its_edges_among_many_small_gaps),
	  CASE(equal_gaps_stay_open_all_over_the_map),
	  CASE(a_crowd_of_mappings_stays_apart_from_the_reservation_that_it_was_cut_from))
