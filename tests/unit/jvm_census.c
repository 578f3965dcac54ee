#include "tests/unit/jvm_heap.h"
#include "tests/unit/unit.h"

static void check_type(const struct census *census, size_t place, const char *name, uint64_t least,
		       uint64_t most)
{
	assert_string_equal(census->types[place].name, name);
	assert_in_range(census->types[place].bytes, least, most);
}

TEST(a_small_heap_is_counted_exactly_without_its_gaps)
{
	struct made_up_jvm jvm = make_up_jvm(8);
	struct census census = census_of(&jvm);

	check_type(&census, 0, "byte[]", 704 * KIB, 704 * KIB);
	check_type(&census, 1, "com.shop.Order", 256 * KIB, 256 * KIB);
	check_type(&census, 2, "", 0, 0);
	assert_int_equal(census.total_bytes, 960 * KIB);
	assert_false(census.estimated);
	free(jvm.memory);
}

TEST(a_large_heap_is_sampled_and_data_is_not_taken_for_objects)
{
	struct made_up_jvm jvm = make_up_jvm(384);

	for (uint64_t at = MADE_UP_OLD + 40 * KIB; at < jvm.size; at += 128 * KIB) {
		put_word(&jvm, at, 1);
		put_word(&jvm, at + 8, 70000ULL << 32 | MADE_UP_FILLER);
	}

	struct census census = census_of(&jvm);

	check_type(&census, 0, "byte[]", 30 * MIB, 38 * MIB);
	check_type(&census, 1, "com.shop.Order", 8 * MIB, 15 * MIB);
	assert_true(census.estimated);
	free(jvm.memory);
}

TEST(a_window_that_does_not_parse_is_left_out)
{
	struct made_up_jvm jvm = make_up_jvm(8);

	put_word(&jvm, MADE_UP_OLD + 128 * KIB + KIB + 8, MADE_UP_ORDER + 8);

	struct census census = census_of(&jvm);

	check_type(&census, 0, "byte[]", 704 * KIB, 704 * KIB);
	check_type(&census, 1, "com.shop.Order", 240 * KIB, 240 * KIB);
	assert_true(census.estimated);
	free(jvm.memory);
}

TEST(a_heap_that_mostly_does_not_parse_gives_nothing)
{
	struct made_up_jvm jvm = make_up_jvm(8);

	memset(jvm.memory + MADE_UP_OLD + 256 * KIB, 0x5b, 768 * KIB);
	assert_int_equal(census_of(&jvm).total_bytes, 0);
	free(jvm.memory);
}

TEST(types_are_named_as_in_source_code)
{
	static const char *const names[][2] = {
		{"[[J", "long[][]"},
		{"[Ljava/util/HashMap$Node;", "java.util.HashMap$Node[]"},
		{"J", "J"},
		{"a/B$$Lambda+0x00007f4fa8000a08", "a.B$$Lambda"},
		{"[Lcom/example/warehouse/shipping/Parcel;", "warehouse.shipping.Parcel[]"},
		{"a\nb", "a\\x0ab"},
		{"[", ""},
		{"[X", ""},
		{"[La/B", ""},
	};
	char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		jvm_type_name(names[i][0], name, sizeof(name));
		assert_string_equal(name, names[i][1]);
	}
}

RUN_TESTS(CASE(a_small_heap_is_counted_exactly_without_its_gaps),
	  CASE(a_large_heap_is_sampled_and_data_is_not_taken_for_objects),
	  CASE(a_window_that_does_not_parse_is_left_out),
	  CASE(a_heap_that_mostly_does_not_parse_gives_nothing), CASE(types_are_named_as_in_source_code))
