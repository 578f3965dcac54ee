#include "user/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/event/host.h"

#define DEFAULT_WARN_PERCENT 85
#define DEFAULT_INTERVAL (15 * SECOND)
#define DEFAULT_TOP_INTERVAL (2 * SECOND)

#define usage_error(...) refuse(EINVAL, __VA_ARGS__)

enum {
	OPTION_ALL = 256,
	OPTION_APPEND,
	OPTION_CGROUP,
	OPTION_DETAIL,
	OPTION_EVENTS,
	OPTION_FOLDED,
	OPTION_INTERVAL,
	OPTION_JSON,
	OPTION_STATE,
	OPTION_TEXTFILE,
	OPTION_USER,
	OPTION_WARN_AT,
};

static const struct option long_options[] = {
	{"all", no_argument, NULL, OPTION_ALL},
	{"append", no_argument, NULL, OPTION_APPEND},
	{"cgroup", required_argument, NULL, OPTION_CGROUP},
	{"detail", required_argument, NULL, OPTION_DETAIL},
	{"duration", required_argument, NULL, 'd'},
	{"events", no_argument, NULL, OPTION_EVENTS},
	{"folded", no_argument, NULL, OPTION_FOLDED},
	{"help", no_argument, NULL, 'h'},
	{"interval", required_argument, NULL, OPTION_INTERVAL},
	{"json", no_argument, NULL, OPTION_JSON},
	{"output", required_argument, NULL, 'o'},
	{"pid", required_argument, NULL, 'p'},
	{"state", required_argument, NULL, OPTION_STATE},
	{"textfile", required_argument, NULL, OPTION_TEXTFILE},
	{"user", required_argument, NULL, OPTION_USER},
	{"verbose", no_argument, NULL, 'v'},
	{"version", no_argument, NULL, 'V'},
	{"warn-at", required_argument, NULL, OPTION_WARN_AT},
	{0},
};

static const struct subcommand {
	const char *name;
	enum action action;
	int takes[6]; /* beside -h and -V */
	const char *only;
	const char *example;
} subcommands[] = {
	{"explain",
	 ACTION_EXPLAIN,
	 {OPTION_JSON, OPTION_APPEND, 'o', 'v'},
	 "reads logs and traces nothing, so it takes only --json, -o, --append and -v",
	 "explain --json FILE"},
	{"report",
	 ACTION_REPORT,
	 {OPTION_FOLDED, 'o'},
	 "reads a saved trace, so it takes only -o and --folded",
	 "report FILE -o PAGE.html"},
	{"top",
	 ACTION_TOP,
	 {'p', OPTION_CGROUP, OPTION_ALL, OPTION_INTERVAL, OPTION_WARN_AT, 'd'},
	 "draws a table, so it takes only -p, --cgroup, --all, --interval, --warn-at and -d",
	 "top --interval 5"},
};

static const struct subcommand *find_subcommand(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (strcmp(name, subcommands[i].name) == 0)
			return &subcommands[i];
	return NULL;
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
		if (options->pid_count == WIRE_MAX_TARGETS)
			return usage_error("-p takes at most %d ids; for more, use --cgroup or --all",
					   WIRE_MAX_TARGETS);
		options->pids[options->pid_count++] = pid;
	}
	return options->pid_count > before ? 0
					   : usage_error("-p was given no process id; give one such as 1234");
}

static int parse_time(const char *flag, const char *text, uint64_t *nanoseconds)
{
	if (parse_duration(text, nanoseconds))
		return 0;
	return usage_error("%s takes a time such as 30, 30s, 5m or 1h, not '%s'", flag, text);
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

static int apply(struct options *options, int option, const char *value)
{
	switch (option) {
	case 'p':
		return parse_pids(options, value);
	case 'd':
		return parse_time("--duration", value, &options->duration_ns);
	case OPTION_INTERVAL:
		return parse_time("--interval", value, &options->interval_ns);
	case OPTION_WARN_AT:
		return parse_percent(options, value);
	case 'h':
		options->action = ACTION_HELP;
		break;
	case 'V':
		options->action = ACTION_VERSION;
		break;
	case 'o':
		options->output = value;
		break;
	case 'v':
		options->verbose = true;
		break;
	case OPTION_ALL:
		options->all = true;
		break;
	case OPTION_APPEND:
		options->append = true;
		break;
	case OPTION_CGROUP:
		options->cgroup = value;
		break;
	case OPTION_DETAIL:
		options->detail_word = value;
		break;
	case OPTION_EVENTS:
		options->events = true;
		break;
	case OPTION_FOLDED:
		options->folded = true;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_STATE:
		options->state = value;
		break;
	case OPTION_TEXTFILE:
		options->textfile = value;
		break;
	default:
		options->user = value;
	}
	return 0;
}

static int choose_detail(struct options *options)
{
	const char *detail = options->detail_word;

	options->detail =
		options->pid_count || options->command || options->events ? DETAIL_FULL : DETAIL_AUTO;
	if (!detail)
		return 0;
	for (options->detail = DETAIL_LIGHT; strcmp(detail, detail_name(options->detail)) != 0;
	     options->detail++)
		if (options->detail == DETAIL_AUTO)
			return usage_error("--detail is light, full or auto, not '%s'", detail);
	if (options->events && options->detail != DETAIL_FULL)
		return usage_error("--detail %s leaves most calls unseen, so --events cannot print them; use "
				   "--detail full",
				   detail);
	return 0;
}

static int check_together(const struct options *options)
{
	int targets = !!options->pid_count + !!options->command + !!options->cgroup + options->all;

	if (targets != 1)
		return usage_error("%s: give one of -p PID, -- COMMAND, --cgroup PATH or --all (see --help)",
				   targets ? "more than one thing to trace" : "nothing to trace");
	if (options->command && options->json && !options->output)
		return usage_error("--json would be mixed with the command's own output; add -o FILE");
	if (options->folded)
		return usage_error("--folded is for a saved trace; run: memtrace report --folded FILE");
	if (options->append && !options->output)
		return usage_error("--append needs a file to add to; give -o FILE");
	if (options->user && !options->command)
		return usage_error("--user says who runs a command; give -- COMMAND, or leave it out");
	if (options->interval_ns && !options->textfile)
		return usage_error(
			"--interval says how often the metrics are written; give --textfile FILE too");
	return 0;
}

static int parse_operands(struct options *options, int argc, char **argv, bool after_dashes)
{
	if (after_dashes && optind == argc)
		return usage_error("there is no command after --; give one, as in: memtrace -- ./program");
	if (after_dashes)
		options->command = argv + optind;
	else if (optind < argc && strcmp(argv[optind], "doctor") == 0)
		return usage_error("doctor takes no options or arguments; run: memtrace doctor");
	else if (optind < argc && find_subcommand(argv[optind]))
		return usage_error("%s comes before its options, as in: memtrace %s", argv[optind],
				   find_subcommand(argv[optind])->example);
	else if (optind < argc && parse_number(argv[optind], 1, INT32_MAX, &(uint64_t){0}))
		return usage_error(
			"unexpected argument '%s'; join process ids with commas after -p, as in -p 12,34",
			argv[optind]);
	else if (optind < argc)
		return usage_error("unknown command '%s'; to trace a program put -- before it, or see --help",
				   argv[optind]);
	return 0;
}

static int refuse_option(int option, const char *word)
{
	if (option == ':')
		return usage_error("%s needs a value; see memtrace --help", word);
	return usage_error("unknown option '%s'; memtrace --help lists them", word);
}

static bool takes(const struct subcommand *subcommand, int option)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommand->takes); i++)
		if (subcommand->takes[i] == option)
			return true;
	return option == 'h' || option == 'V';
}

static int complete_top(struct options *options)
{
	if (options->files[0])
		return usage_error("unexpected argument '%s'; top takes processes as -p 12,34",
				   options->files[0]);
	options->all |= !options->pid_count && !options->cgroup;
	options->detail = DETAIL_AUTO;
	options->interval_ns = options->interval_ns ?: DEFAULT_TOP_INTERVAL;
	return !!options->pid_count + !!options->cgroup + options->all > 1
		       ? usage_error("more than one thing to watch: give top one of -p PID, --cgroup PATH or "
				     "--all")
		       : 0;
}

/* Its options may come after its files. */
static int parse_subcommand(struct options *options, const struct subcommand *subcommand, int argc,
			    char **argv)
{
	int option, error = 0;

	options->action = subcommand->action;
	for (optind = 0;
	     !error && (option = getopt_long(argc, argv, ":p:o:d:vhV", long_options, NULL)) != -1;) {
		if (option == '?' || option == ':')
			return refuse_option(option, argv[optind - 1]);
		if (!takes(subcommand, option))
			return usage_error("%s %s", subcommand->name, subcommand->only);
		error = apply(options, option, optarg);
	}
	options->files = argv + optind;
	if (error)
		return error;
	if (options->action == ACTION_REPORT && (!options->files[0] || options->files[1]))
		return usage_error("report takes one file that --json wrote, or - for standard input, as in: "
				   "memtrace %s",
				   subcommand->example);
	if (options->action == ACTION_TOP)
		return complete_top(options);
	return options->append && !options->output
		       ? usage_error("--append needs a file to add to; give -o FILE")
		       : 0;
}

int options_parse(struct options *options, int argc, char **argv)
{
	int option, error = 0, word = 1;

	*options = (struct options){.warn_percent = DEFAULT_WARN_PERCENT};
	if (argc > 1 && find_subcommand(argv[1]))
		return parse_subcommand(options, find_subcommand(argv[1]), argc - 1, argv + 1);
	if (argc == 2 && strcmp(argv[1], "doctor") == 0) {
		options->action = ACTION_DOCTOR;
		return 0;
	}
	if (argc == 3 && strcmp(argv[1], "doctor") == 0 && strcmp(argv[2], "--help") == 0)
		word = 2;
	optind = word;
	for (; !error && (option = getopt_long(argc, argv, "+:p:o:d:vhV", long_options, NULL)) != -1;
	     word = optind) {
		if (option == '?' || option == ':')
			return refuse_option(option, argv[word]);
		error = apply(options, option, optarg);
	}
	if (error || options->action != ACTION_TRACE)
		return error;
	error = parse_operands(options, argc, argv, optind > word) ?: check_together(options) ?: choose_detail(options);
	options->interval_ns = options->interval_ns ?: DEFAULT_INTERVAL;
	return error;
}
