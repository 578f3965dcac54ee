#include "tests/unit/unit.h"
#include "user/symbols/runtime/v8/parts.h"

#define PART(text)                                                                                           \
	{                                                                                                    \
		{                                                                                            \
			(const unsigned char *)(text), sizeof(text) - 1, 0                                   \
		}                                                                                            \
	}

static struct routine_name name_of(const struct routine_part *function, const struct routine_part *script)
{
	struct routine_name name = {0};

	v8_name(function, script, 7, &name);
	return name;
}

static void joins_pieces_of_both_widths(void **state)
{
	/* The two halves of one character are in different pieces. */
	const struct routine_part function[ROUTINE_PARTS] = PART("\2\0g\xf6"
								 "\2\x80\x3d\xd8"
								 "\2\x80\x00\xde");
	const struct routine_part script[ROUTINE_PARTS] = PART("\1\0a"
							       "\3\0.js");
	struct routine_name name = name_of(function, script);

	assert_string_equal(name.function, "gö😀");
	assert_string_equal(name.file, "a.js");
	assert_int_equal(name.line, 7);
}

static void tells_an_empty_name_from_a_lost_one(void **state)
{
	const struct routine_part empty[ROUTINE_PARTS] = PART(""), lost[ROUTINE_PARTS] = {0};

	assert_string_equal(name_of(empty, lost).function, "(anonymous)");
	assert_string_equal(name_of(lost, lost).function, "");
	assert_int_equal(name_of(empty, empty).line, 0);
}

static void reads_nothing_of_a_piece_that_overruns(void **state)
{
	const struct routine_part text[ROUTINE_PARTS] = PART("\2\0ok"
							     "\x40\0more");

	assert_string_equal(name_of(text, text).function, "ok");
}

static void turns_a_url_into_its_path(void **state)
{
	const struct routine_part url[ROUTINE_PARTS] = PART("\x21\0file:///my%20app/%C3%B6%0A%.js?v2");

	assert_string_equal(name_of(url, url).file, "/my app/ö\\x0a%.js");
}

RUN_TESTS(CASE(joins_pieces_of_both_widths), CASE(tells_an_empty_name_from_a_lost_one),
	  CASE(reads_nothing_of_a_piece_that_overruns), CASE(turns_a_url_into_its_path))
