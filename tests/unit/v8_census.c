#include "tests/unit/unit.h"
#include "tests/unit/v8_heap.h"

#define ORDERS_OF_A_PAGE (V8_GROUPS * 19 * V8_WORD)

static void check_orders(const struct census *census, uint64_t pages, uint64_t slack)
{
	assert_string_equal(census->types[0].name, "Order");
	assert_in_range(census->types[0].bytes, pages * ORDERS_OF_A_PAGE - slack,
			pages * ORDERS_OF_A_PAGE + slack);
}

TEST(a_small_heap_is_counted_exactly_and_elements_go_with_their_owner)
{
	struct census census = last_census_of(make_up_v8(8));

	check_orders(&census, 8, KIB);
	assert_int_equal(census.total_bytes, 8 * ORDERS_OF_A_PAGE);
	assert_false(census.estimated);
}

TEST(a_large_heap_is_sampled)
{
	struct census census = last_census_of(make_up_v8(300));

	check_orders(&census, 300, 3 * ORDERS_OF_A_PAGE);
	assert_true(census.estimated);
}

TEST(young_pages_and_those_kept_for_reuse_are_left_out)
{
	struct made_up_v8 *v8 = make_up_v8(8);

	v8->pages[1] = 16;
	v8->pages[V8_PAGE_WORDS + 5] = 0;

	struct census census = last_census_of(v8);

	check_orders(&census, 6, KIB);
}

static struct census census_with_spoilt_pages(size_t spoilt)
{
	struct made_up_v8 *v8 = make_up_v8(8);

	for (size_t i = 0; i < spoilt; i++)
		memset(v8->pages + i * V8_PAGE_WORDS + V8_PAGE_WORDS / 2, 0x41, V8_PAGE_BYTES / 2);
	return last_census_of(v8);
}

TEST(a_page_that_does_not_parse_is_left_out)
{
	struct census census = census_with_spoilt_pages(1);

	check_orders(&census, 7, KIB);
	assert_true(census.estimated);
	assert_int_equal(census_with_spoilt_pages(4).total_bytes, 0);
}

TEST(a_function_with_another_prototype_gives_no_name)
{
	struct made_up_v8 *v8 = make_up_v8(1);

	v8->roots[ORDER_FUNCTION][V8_FUNCTION_PROTOTYPE / V8_WORD] = tagged(v8->roots[ORDER_NAME]);

	struct census census = last_census_of(v8);

	assert_int_equal(census.total_bytes, ORDERS_OF_A_PAGE);
	assert_string_not_equal(census.types[0].name, "Order");
}

RUN_TESTS(CASE(a_small_heap_is_counted_exactly_and_elements_go_with_their_owner),
	  CASE(a_large_heap_is_sampled), CASE(young_pages_and_those_kept_for_reuse_are_left_out),
	  CASE(a_page_that_does_not_parse_is_left_out), CASE(a_function_with_another_prototype_gives_no_name))
