#include "tests/unit/unit.h"

#include "user/cli/dispatch.h"

static struct options options;

static int parse_words(char **argv)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	return command_line_parse(&options, argc, argv) ? 0 : -1;
}

#define parse(...) parse_words((char *[]){"memtrace", __VA_ARGS__, NULL})

TEST(pids_come_with_commas_or_from_pgrep)
{
	assert_int_equal(parse("-p", "1,22", "-p", "333\n4444"), 0);
	assert_int_equal(options.pid_count, 4);
	assert_int_equal(options.pids[3], 4444);
}

TEST(the_commands_own_options_are_left_alone)
{
	assert_int_equal(parse("-v", "--", "ls", "--all", "--"), 0);
	assert_string_equal(options.command[0], "ls");
	assert_string_equal(options.command[1], "--all");
	assert_false(options.all);
}

TEST(detail_is_full_for_named_processes)
{
	assert_true(parse("-p", "1") == 0 && options.detail == DETAIL_FULL);
	assert_true(parse("--all") == 0 && options.detail == DETAIL_AUTO);
	assert_true(parse("--all", "--events") == 0 && options.detail == DETAIL_FULL);
	assert_true(parse("--detail=light", "-p1") == 0 && options.detail == DETAIL_LIGHT);
}

TEST(nonsense_is_refused)
{
	assert_true(parse("-p", "firefox") < 0);
	assert_true(parse("-p", "0") < 0);
	assert_true(parse("-p", "") < 0);
	assert_true(parse("-p", "1", "2") < 0);
	assert_true(parse("-p") < 0);
	assert_true(parse("-p", "1", "--all") < 0);
	assert_true(parse("--") < 0);
	assert_true(parse("ls") < 0);
	assert_true(parse("--all", "--warn-at", "101") < 0);
	assert_true(parse("--all", "--warn-at", "") < 0);
	assert_true(parse("--all", "-d", "soon") < 0);
	assert_true(parse("--all", "--detail", "some") < 0);
	assert_true(parse("--all", "--append") < 0);
	assert_true(parse("--all", "--user", "root") < 0);
}

RUN_TESTS(CASE(pids_come_with_commas_or_from_pgrep), CASE(the_commands_own_options_are_left_alone),
	  CASE(detail_is_full_for_named_processes), CASE(nonsense_is_refused))
