/* top's table and the status line, as text of a given width. */
#include "tests/unit/unit.h"

#include <locale.h>

#include "user/output/top/fit.h"
#include "user/output/top/status_line.h"
#include "user/output/top/table.h"

static struct standing viewer = {
	.pid = 4194303,
	.comm = "viewer",
	.seen = {.usage = {.virtual = 3 * GIB,
			   .resident = 20 * MIB,
			   .address_space = 4 * GIB,
			   .rlimit_as = UNLIMITED,
			   .mappings = 254,
			   .max_mappings = 65530},
		 .available = 8 * GIB},
	.nearest = {CAUSE_ADDRESS_SPACE, 750000, 3 * GIB, 4 * GIB},
	.growth = {true, true, 16 * MIB},
	.time_left_ns = 64 * SECOND,
	.resident_growth = {true, true, 2 * MIB},
	.keeper = "remember (cache.py:14)",
	.has_fault_rates = true,
	.fault_rates = {250000, 3},
};
static struct standing contained = {
	.pid = 7,
	.comm = "日本語のな",
	.workload = "shop/web-7d4b/api",
	.seen = {.usage = {.resident = 90 * MIB,
			   .rlimit_as = GIB,
			   .address_space = 4 * GIB,
			   .max_mappings = 9},
		 .cgroup = {CAUSE_CGROUP_MEMORY, 999999, 99 * MIB, 100 * MIB}},
	.nearest = {CAUSE_CGROUP_MEMORY, 999999, 99 * MIB, 100 * MIB},
	.time_left_ns = NO_TIME_LEFT_KNOWN,
};
static struct standing *rows[] = {&viewer, &contained};

static struct table new_table(void)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	return (struct table){.standings = {.rows = rows, .count = ARRAY_SIZE(rows)},
			      .sorted_by = COLUMN_SHARE};
}

static void assert_fitted(const char *text, unsigned width, const char *expected)
{
	char fitted[64] = "";
	unsigned taken = text_append_fitted(fitted, sizeof(fitted), text, width);

	assert_string_equal(fitted, expected);
	assert_int_equal(taken, text_width(expected));
}

TEST(text_is_cut_between_characters_and_escaped_where_the_locale_lacks_them)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_fitted("日本語", 6, "日本語");
	assert_fitted("日本語", 5, "日本+");
	assert_fitted("日本語", 4, "日+");
	assert_fitted("日本語", 0, "");
	assert_fitted("e\xcc\x81", 1, "e\xcc\x81");
	assert_fitted("\033[m\xe6\x97", 20, "\\x1b[m\\xe6\\x97");
	assert_non_null(setlocale(LC_CTYPE, "C"));
	assert_fitted("é", 20, "\\xc3\\xa9");
}

TEST(a_brief_figure_has_five_characters_at_most)
{
	uint64_t generator = test_seed();

	assert_string_equal(brief_bytes(4065 * MIB).text, "3.97G");
	assert_string_equal(brief_count(262144).text, "262k");
	assert_string_equal(brief_duration(119 * SECOND).text, "119s");
	assert_string_equal(brief_duration(7200 * SECOND).text, "2h");
	for (int i = 0; i < 100000; i++) {
		uint64_t value = next_random(&generator, UINT64_MAX) >> next_random(&generator, 64);

		assert_in_range(strlen(brief_bytes(value).text), 1, 5);
		assert_in_range(strlen(brief_count(value).text), 1, 5);
	}
}

TEST(a_wide_table_has_every_column)
{
	struct table table = new_table();
	char line[TABLE_LINE_SIZE];

	table_fit(&table, ANY_WIDTH);
	table_line(&table, &viewer, line);
	assert_string_equal(line, "4194303 viewer          address_space  75.0    3G    4G   +16M  64s   20M "
				  "   +2M  250k     3 -"
				  "                 remember (cache.py:14)");
	table_line(&table, &contained, line);
	assert_contains(line, "      7 日本語のな      cgroup_memory  99.9   99M  100M               90M ");
	assert_contains(line, " shop/web-7d4b/api -");
}

TEST(a_narrow_table_fits_and_keeps_the_column_that_it_is_sorted_by)
{
	struct table table = new_table();
	char line[TABLE_LINE_SIZE];

	for (table.sorted_by = 0; table.sorted_by < COLUMN_COUNT; table.sorted_by++) {
		for (unsigned width = 32; width < 130; width++) {
			table_fit(&table, width);
			table_line(&table, NULL, line);
			assert_contains(line, column_title(table.sorted_by));
			for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
				table_line(&table, rows[i], line);
				assert_in_range(text_width(line), 1, width);
			}
		}
	}
}

TEST(each_column_puts_the_most_urgent_first)
{
	const struct standing *first[COLUMN_COUNT] = {
		[COLUMN_SHARE] = &contained, [COLUMN_RESIDENT] = &contained, [COLUMN_CONTAINER] = &contained};
	struct table table = new_table();

	viewer.gpu_bytes = GIB;
	set_text(viewer.gpu_card, "0000:07:00");
	for (table.sorted_by = 0; table.sorted_by < COLUMN_COUNT; table.sorted_by++) {
		for (int reversed = 0; reversed < 2; reversed++) {
			table.reversed = reversed;
			table_sort(&table);
			assert_ptr_equal(rows[reversed], first[table.sorted_by] ?: &viewer);
		}
	}
	viewer.gpu_bytes = 0;
	viewer.gpu_card[0] = 0;
}

TEST(the_status_line_gets_terser_until_it_fits)
{
	struct standings alone = {.rows = (struct standing *[]){&viewer}, .count = 1};
	struct standings both = new_table().standings;
	char line[STATUS_LINE_SIZE];

	status_line(line, &alone, 200);
	assert_contains(line, "viewer[4194303]: address space 3 GiB of 4 GiB (");
	assert_contains(line, " left), mappings 254 of 65,530, resident 20 MiB of 8 GiB");
	status_line(line, &alone, 79);
	assert_string_equal(line, "viewer[4194303]: virt 3G/4G (64s left), maps 254/65530, res 20M/8G");
	status_line(line, &both, 200);
	assert_contains(line, "日本語のな[7] (nearest of 2): address space 0 ");
	assert_contains(line, " of 1 GiB, mappings 0 of 9, resident 90 MiB, cgroup 99 MiB of 100 MiB");
	for (unsigned width = 0; width < 130; width++) {
		status_line(line, &both, width);
		assert_in_range(text_width(line), subtract_capped(smaller(width, 50), 1), width);
	}
}

RUN_TESTS(CASE(text_is_cut_between_characters_and_escaped_where_the_locale_lacks_them),
	  CASE(a_brief_figure_has_five_characters_at_most), CASE(a_wide_table_has_every_column),
	  CASE(a_narrow_table_fits_and_keeps_the_column_that_it_is_sorted_by),
	  CASE(each_column_puts_the_most_urgent_first), CASE(the_status_line_gets_terser_until_it_fits))
