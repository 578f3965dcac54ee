#include "tests/unit/unit.h"

#include "user/symbols/runtime/jvm/jvm.h"

#define PART(text, trait)                                                                                    \
	{                                                                                                    \
		(const unsigned char *)(text), sizeof(text) - 1, trait                                       \
	}

static struct routine_name name_at(struct routine_part lines, uint64_t position)
{
	struct routine_part parts[ROUTINE_PARTS] = {PART("a/b/C", 0), PART("run", 0), PART("C.java", 0),
						    lines};
	struct routine_name name = {0};

	jvm_name(parts, NULL, position, &name);
	return name;
}

/* Line 300 from 0, 302 from 5, and back to 299 from 40. */
static void check_lines(struct routine_part lines)
{
	assert_int_equal(name_at(lines, 0).line, 300);
	assert_int_equal(name_at(lines, 4).line, 300);
	assert_int_equal(name_at(lines, 5).line, 302);
	assert_int_equal(name_at(lines, 39).line, 302);
	assert_int_equal(name_at(lines, 99).line, 299);
	assert_int_equal(name_at(lines, JVM_NO_POSITION).line, 0);
}

TEST(lines_are_read_in_both_encodings)
{
	check_lines((struct routine_part)PART("\xff\x00\xd8\x06\x2a\xff\x46\x05\x00\x11", 0));
	check_lines((struct routine_part)PART("\xff\x01\xd9\x07\x2a\xff\x47\x06\x00\x11", 1));
}

TEST(a_method_of_one_line_needs_no_position)
{
	assert_int_equal(name_at((struct routine_part)PART("\x07\x20\x00", 0), JVM_NO_POSITION).line, 7);
}

TEST(a_table_that_is_cut_or_missing_gives_no_line)
{
	assert_int_equal(name_at((struct routine_part)PART("\xff\x00", 0), 0).line, 0);
	assert_int_equal(name_at((struct routine_part){0}, 0).line, 0);
	assert_string_equal(name_at((struct routine_part){0}, 0).function, "a.b.C.run");
}

TEST(both_halves_of_a_surrogate_pair_make_one_character)
{
	struct routine_part parts[ROUTINE_PARTS] = {PART("C", 0), PART("\xed\xa0\xb5\xed\xb0\x80\n", 0)};
	struct routine_name name = {0};

	jvm_name(parts, NULL, 0, &name);
	assert_string_equal(name.function, "C.\xf0\x9d\x90\x80\\x0a");
}

RUN_TESTS(CASE(lines_are_read_in_both_encodings), CASE(a_method_of_one_line_needs_no_position),
	  CASE(a_table_that_is_cut_or_missing_gives_no_line),
	  CASE(both_halves_of_a_surrogate_pair_make_one_character))
