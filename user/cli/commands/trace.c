/* memtrace with no command: a trace of processes, a command, a cgroup or the machine. */
#include "user/cli/commands/commands.h"
#include "user/cli/run.h"

#define DEFAULT_INTERVAL (15 * SECOND)

static const struct option_row rows[] = {
	OPTION("pid", 'p', "PID", PIDS, pids, NULL),
	OPTION("cgroup", 0, "PATH", WORD, cgroup, NULL),
	OPTION("all", 0, NULL, FLAG, all, NULL),
	JSON_OPTION,
	OPTION("output", 'o', "FILE", WORD, output, "write there (default: stdout; stderr with a COMMAND)"),
	APPEND_OPTION,
	OPTION("events", 0, NULL, FLAG, events, "also print each traced call"),
	OPTION("verbose", 'v', NULL, FLAG, verbose,
	       "also show notices: failures that the program may well cope with"),
	OPTION("detail", 0, "LEVEL", WORD, detail_word,
	       "light: failures and deaths; full: also who holds the memory;\n"
	       "auto: full for a process that is halfway to a limit, else light\n"
	       "(default: full for -p, a COMMAND and --events, else auto)"),
	OPTION("no-watchpoints", 0, NULL, FLAG, no_watchpoints,
	       "use no debug registers, and so do not find who keeps a growing heap"),
	WARN_AT_OPTION,
	OPTION("textfile", 0, "FILE", WORD, textfile, "keep Prometheus metrics in FILE, for node_exporter"),
	OPTION("interval", 0, "TIME", TIME, interval_ns,
	       "how often FILE is rewritten (default 15s), or top redraws (2s)"),
	OPTION("store", 0, "DIR", WORD, store, "also keep the findings there, for list, show and report"),
	OPTION("state", 0, "FILE", WORD, state,
	       "so that a restart loses no death: keep the place in the kernel log\n"
	       "there, and the metrics of deaths in FILE.metrics"),
	DURATION_OPTION,
	OPTION("user", 0, "NAME", WORD, user, "run COMMAND as NAME (default: whoever called sudo)"),
	OPTION("folded", 0, NULL, FLAG, folded,
	       "report: folded stacks for flame-graph tools, in place of a page"),
	{0},
};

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
	if (options->user && !options->command)
		return usage_error("--user says who runs a command; give -- COMMAND, or leave it out");
	if (options->interval_ns && !options->textfile)
		return usage_error(
			"--interval says how often the metrics are written; give --textfile FILE too");
	return check_append(options);
}

static int complete(struct options *options)
{
	const char *operand = options->operands[0];

	if (options->after_dashes && !operand)
		return usage_error("there is no command after --; give one, as in: memtrace -- ./program");
	if (options->after_dashes)
		options->command = options->operands;
	else if (operand && parse_number(operand, 1, INT32_MAX, &(uint64_t){0}))
		return usage_error(
			"unexpected argument '%s'; join process ids with commas after -p, as in -p 12,34",
			operand);
	else if (operand)
		return usage_error("unknown command '%s'; to trace a program put -- before it, or see --help",
				   operand);

	int error = check_together(options) ?: choose_detail(options);

	options->interval_ns = options->interval_ns ?: DEFAULT_INTERVAL;
	return error;
}

static int run(const struct options *options)
{
	return trace_with_view(options, options->pid_count ? &status_view : NULL);
}

const struct command trace_command = {
	.usage =
		"  memtrace [OPTIONS] -p PID[,PID...]      running processes, their threads and descendants\n"
		"  memtrace [OPTIONS] -- COMMAND [ARG...]  start COMMAND traced from its first instruction\n"
		"  memtrace [OPTIONS] --cgroup PATH        a container or service (cgroup v2), with its "
		"sub-groups\n"
		"  memtrace [OPTIONS] --all                the whole machine\n",
	.options = rows,
	.closing =
		"Examples:\n"
		"  dmesg | memtrace explain\n"
		"  memtrace show\n"
		"  sudo memtrace -p 1234\n"
		"  sudo memtrace -- ./viewer scene.gltf\n"
		"  sudo memtrace --json -o crash.jsonl -- python3 train.py\n"
		"  memtrace report crash.jsonl -o crash.html\n"
		"  sudo memtrace --cgroup /sys/fs/cgroup/system.slice/db.service --detail full\n"
		"  sudo memtrace --all --textfile /var/lib/prometheus/node-exporter/memtrace.prom\n"
		"\n"
		"Exit status: 0, 1 if memtrace failed, 2 for a usage error. With a COMMAND, the command's "
		"own:\n"
		"128 + signal if it was killed, 126 or 127 if it could not be run, 125 if memtrace failed.\n",
	.complete = complete,
	.run = run,
};
