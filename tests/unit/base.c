#include "tests/unit/unit.h"

#include <iconv.h>

#include "user/base/text.h"

static const char *cleaned(const char *untrusted)
{
	static char clean[64];

	text_clean(clean, sizeof(clean), untrusted, 100);
	return clean;
}

TEST(clean_text_keeps_what_is_printable)
{
	assert_string_equal(cleaned("Web Content (é 日本)"), "Web Content (é 日本)");
}

TEST(clean_text_escapes_controls_overrides_and_stray_bytes)
{
	assert_string_equal(cleaned("a\033[2J\n"), "a\\x1b[2J\\x0a");
	assert_string_equal(cleaned("\xc2\x9b"), "\\xc2\\x9b");
	assert_string_equal(cleaned((char[]){'\xe2', '\x80', '\xae', 0}), "\\xe2\\x80\\xae");
	assert_string_equal(cleaned("\xc0\xaf"), "\\xc0\\xaf");
	assert_string_equal(cleaned("\xed\xa0\x80"), "\\xed\\xa0\\x80");
	assert_string_equal(cleaned("cut \xe6\x97"), "cut \\xe6\\x97");
}

static void assert_utf8(iconv_t converter, char *text)
{
	char wide[512], *out = wide;
	size_t left = strlen(text), room = sizeof(wide);

	assert_int_equal(iconv(converter, &text, &left, &out, &room), 0);
}

TEST(any_bytes_cleaned_and_cut_anywhere_are_one_line_of_utf8)
{
	static const char pieces[][5] = {"a", "é", "日", "😀", "\n", "\x80", "\xf0\x9f", "\xff", "\033"};
	iconv_t converter = iconv_open("UTF-32", "UTF-8");
	uint64_t generator = test_seed();

	for (int round = 0; round < 5000; round++) {
		char raw[64] = "", clean[64], cut[64];

		for (int i = 0; i < 12; i++)
			add_text(raw, "%s",
				 pieces[next_random(&generator, sizeof(pieces) / sizeof(*pieces))]);
		text_clean(clean, 1 + next_random(&generator, sizeof(clean)), raw,
			   next_random(&generator, 64));
		text_format(cut, 1 + next_random(&generator, sizeof(cut)), "%s", clean);
		assert_null(strpbrk(clean, "\n\033"));
		assert_utf8(converter, clean);
		assert_utf8(converter, cut);
	}
	iconv_close(converter);
}

TEST(figures_read_well)
{
	assert_string_equal(BYTES(0), "0 B");
	assert_string_equal(BYTES(16 * MIB), "16 MiB");
	assert_string_equal(BYTES(254 * (16 * MIB)), "3.97 GiB");
	assert_string_equal(BYTES(GIB - 1), "1 GiB");
	assert_string_equal(BYTES(1023 * KIB), "1023 KiB");
	assert_string_equal(BYTES(UINT64_MAX), "16 EiB");
	assert_string_equal(COUNT(65030), "65,030");
	assert_string_equal(COUNT(UINT64_MAX), "18,446,744,073,709,551,615");
	assert_string_equal(DURATION(50 * MILLISECOND), "50 ms");
	assert_string_equal(DURATION(10), "under 0.1 ms");
}

TEST(durations_are_parsed_or_refused)
{
	static const char *const bad[] = {"",	 "0",	 "-1", "5x",  "s",	     "1e3",
					  "nan", "0x10", " 5", "5 m", "99999999999h"};
	uint64_t nanoseconds;

	assert_true(parse_duration("30", &nanoseconds) && nanoseconds == 30 * SECOND);
	assert_true(parse_duration("1.5m", &nanoseconds) && nanoseconds == 90 * SECOND);
	assert_true(parse_duration("1h", &nanoseconds) && nanoseconds == 3600 * SECOND);
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		assert_false(parse_duration(bad[i], &nanoseconds));
}

RUN_TESTS(CASE(clean_text_keeps_what_is_printable),
	  CASE(clean_text_escapes_controls_overrides_and_stray_bytes),
	  CASE(any_bytes_cleaned_and_cut_anywhere_are_one_line_of_utf8), CASE(figures_read_well),
	  CASE(durations_are_parsed_or_refused))
