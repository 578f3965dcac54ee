#include "user/cli/options.h"

#include <getopt.h>

#define DEFAULT_WARN_PERCENT 85
#define MOST_OPTIONS 32
#define HELP_COLUMN 25

/* What getopt returns for the long form of the first row. */
#define FIRST_LONG 256

static const struct option_row common[] = {
	OPTION("help", 'h', NULL, FLAG, help, "show this help"),
	OPTION("version", 'V', NULL, FLAG, version, "show the version"),
	{0},
};

/* The command's own rows, and then the common ones. NULL after the last. */
static const struct option_row *row_at(const struct command *command, size_t index)
{
	size_t own = 0;

	while (command->options[own].name)
		own++;
	return index < own			      ? &command->options[index]
	       : index - own < ARRAY_SIZE(common) - 1 ? &common[index - own]
						      : NULL;
}

/* Commas, or the spaces and newlines of "$(pgrep name)". */
static int parse_pids(struct options *options, const char *list)
{
	auto_free char *copy = must_strdup(list);
	size_t before = options->pid_count;
	uint64_t pid;

	for (char *rest, *word = strtok_r(copy, ", \n", &rest); word; word = strtok_r(NULL, ", \n", &rest)) {
		if (!parse_number(word, 1, INT32_MAX, &pid))
			return usage_error("-p takes process ids such as 1234 or 12,34, not '%s'; pgrep "
					   "finds them by name",
					   word);
		if (options->pid_count == MAX_TARGETS)
			return usage_error("-p takes at most %d ids; for more, use --cgroup or --all",
					   MAX_TARGETS);
		options->pids[options->pid_count++] = pid;
	}
	return options->pid_count > before ? 0
					   : usage_error("-p was given no process id; give one such as 1234");
}

static int parse_percent(struct options *options, const char *text)
{
	char digits[16];
	uint64_t number;

	set_text(digits, "%.*s", (int)(strlen(text) - ends_with(text, "%")), text);
	if (!parse_number(digits, 1, 100, &number))
		return usage_error("--warn-at takes a whole percentage from 1 to 100, not '%s'", text);
	options->warn_percent = number;
	return 0;
}

static int apply(struct options *options, const struct option_row *row, const char *value)
{
	void *member = (char *)options + row->at;

	switch (row->type) {
	case OPTION_FLAG:
		*(bool *)member = true;
		break;
	case OPTION_WORD:
		*(const char **)member = value;
		break;
	case OPTION_TIME:
		if (!parse_duration(value, member))
			return usage_error("--%s takes a time such as 30, 30s, 5m or 1h, not '%s'", row->name,
					   value);
		break;
	case OPTION_PERCENT:
		return parse_percent(options, value);
	case OPTION_PIDS:
		return parse_pids(options, value);
	}
	return 0;
}

/* Amid letters such as -xv, getopt has not yet moved past the word, so only `optopt` says which is wrong. */
static int refuse_option(const struct command *command, int problem, const char *last_word)
{
	const char *word = optopt && optopt < FIRST_LONG ? (char[]){'-', (char)optopt, '\0'} : last_word;
	char taken[256] = "";

	if (problem == ':')
		return usage_error("%s needs a value; see memtrace --help", word);
	if (!command->name)
		return usage_error("unknown option '%s'; memtrace --help lists them", word);
	for (const struct option_row *row = command->options; row->name; row++)
		add_text(taken, "%s--%s", !taken[0] ? "only " : row[1].name ? ", " : " and ", row->name);
	return usage_error("unknown option '%s'; %s takes %s", word, command->name,
			   taken[0] ? taken : "none");
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	struct option longs[MOST_OPTIONS + 1] = {0};
	char letters[2 * MOST_OPTIONS + 3];
	const struct option_row *row;
	int found, word = 1;

	*options = (struct options){.warn_percent = DEFAULT_WARN_PERCENT};
	/* A traced command's options are its own. Elsewhere options may come after the files. */
	set_text(letters, "%s:", command->name ? "" : "+");
	for (int i = 0; i < MOST_OPTIONS && (row = row_at(command, i)); i++) {
		longs[i] = (struct option){row->name, row->value ? required_argument : no_argument, NULL,
					   FIRST_LONG + i};
		if (row->letter)
			add_text(letters, "%c%s", row->letter, row->value ? ":" : "");
	}
	for (optind = 0; (found = getopt_long(argc, argv, letters, longs, NULL)) != -1; word = optind) {
		size_t index = 0;

		if (found == '?' || found == ':')
			return refuse_option(command, found, argv[optind - 1]);
		while (found != longs[index].val && found != row_at(command, index)->letter)
			index++;

		int error = apply(options, row_at(command, index), optarg);

		if (error)
			return error;
	}
	options->operands = argv + optind;
	options->after_dashes = optind > word;
	return 0;
}

void options_print_help(const struct command *command)
{
	const struct option_row *row;

	printf("\nOptions:\n");
	for (size_t i = 0; (row = row_at(command, i)); i++) {
		char form[64] = "    ";

		if (row->letter)
			set_text(form, "-%c, ", row->letter);
		add_text(form, "--%s %s", row->name, row->value ?: "");
		for (const char *line = row->help; line;
		     line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL)
			printf("  %-*s%.*s\n", HELP_COLUMN - 2, line == row->help ? form : "",
			       (int)strcspn(line, "\n"), line);
	}
	printf("%s%s", command->closing[0] ? "\n" : "", command->closing);
}

int check_append(const struct options *options)
{
	return options->append && !options->output
		       ? usage_error("--append needs a file to add to; give -o FILE")
		       : 0;
}
