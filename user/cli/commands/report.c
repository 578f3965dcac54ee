/* memtrace report: where the saved trace comes from, and where the page goes. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/cli/commands/commands.h"
#include "user/cli/destination.h"
#include "user/cli/stored.h"
#include "user/incident/saved_file.h"
#include "user/report/report.h"

/* `output` is NULL for standard output, here and below. */
static bool would_overwrite(int input, const char *output)
{
	struct stat read, written;

	return fstat(input, &read) == 0 && S_ISREG(read.st_mode) &&
	       (output ? stat(output, &written) : fstat(STDOUT_FILENO, &written)) == 0 &&
	       read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	(void)umask(mask);
	return 0666 & ~mask;
}

static int deliver(const char *output, const char *bytes, size_t size)
{
	struct stat status;

	if (!output || strcmp(output, "/dev/stdout") == 0)
		return write_all(STDOUT_FILENO, bytes, size);
	if (stat(output, &status))
		return replace_file(output, usual_mode(), bytes, size);
	if (S_ISREG(status.st_mode)) {
		auto_free char *real = realpath(output, NULL);

		return access(output, W_OK)
			       ? -errno
			       : replace_file(real ?: output, status.st_mode & 0777, bytes, size);
	}

	auto_close int fd = open(output, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : write_all(fd, bytes, size);
}

static bool is_terminal(const char *output)
{
	struct stat status;

	if (!output || strcmp(output, "/dev/stdout") == 0)
		return isatty(STDOUT_FILENO);

	auto_close int fd = stat(output, &status) == 0 && S_ISCHR(status.st_mode)
				    ? open(output, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
				    : -1;

	return fd >= 0 && isatty(fd);
}

static char *render(const struct options *options, const struct saved_trace *trace, const char *name,
		    size_t *size)
{
	if (options->pprof)
		return pprof_profile(trace, name, size);

	char *text = options->folded ? folded_stacks(trace, name) : html_report(trace, name);

	*size = text ? strlen(text) : 0;
	return text;
}

/* These two return an exit status. */
static int read_whole_file(const char *path, const char *output, const char *name, struct saved_trace **trace)
{
	auto_close int fd = open_saved_file(path);

	if (fd < 0)
		return failure_status;
	if (would_overwrite(fd, output)) {
		complain("%s is the trace that is to be read; give -o another file", output ?: name);
		return EXIT_USAGE;
	}
	*trace = saved_file_read(fd, name);
	return *trace ? 0 : failure_status;
}

static int read_one_incident(const struct options *options, const char *output, struct saved_trace **trace)
{
	const char *id = options->operands[0];
	char **files = options->operands + (id != NULL);
	struct selection selection;

	for (char **file = files; *file; file++) {
		auto_close int fd = open(*file, O_PATH | O_CLOEXEC);

		if (would_overwrite(fd, output)) {
			complain("%s is the trace that is to be read; give -o another file", *file);
			return EXIT_USAGE;
		}
	}
	if (select_by_options(options, id, files, &selection))
		return EXIT_USAGE;
	return find_stored(options, files, &selection, trace) ? failure_status : 0;
}

static bool is_of_whole_file(const struct options *options)
{
	return options->operands[0] && !begins_with_id(options->operands);
}

static int run(const struct options *options)
{
	const char *output = destination_file(options), *operand = options->operands[0];
	const char *name = !operand		       ? "the latest incident"
			   : strcmp(operand, "-") == 0 ? "standard input"
						       : operand;
	cleanup(saved_trace_free) struct saved_trace *trace = NULL;

	if (options->pprof && is_terminal(output)) {
		complain("a profile is binary, and no use on a terminal; add -o FILE.pb.gz, and open that "
			 "with go tool pprof");
		return EXIT_USAGE;
	}
	if (!options->output && !options->folded && isatty(STDOUT_FILENO)) {
		complain("a page is no use on a terminal; add -o PAGE.html, and open that in a browser");
		return EXIT_USAGE;
	}

	int status = is_of_whole_file(options) ? read_whole_file(operand, output, name, &trace)
					       : read_one_incident(options, output, &trace);

	if (status)
		return status;

	size_t size = 0;
	auto_free char *bytes = render(options, trace, name, &size);

	if (!bytes)
		return failure_status;
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);

	int error = deliver(output, bytes, size);

	/* A reader that has seen enough, like head, is no failure. */
	if (!error || error == -EPIPE)
		return 0;
	complain("cannot write to %s: %s; give -o a file in a folder that you can write to, with room",
		 output ?: "standard output", strerror(-error));
	return failure_status;
}

static int complete(struct options *options)
{
	if (options->folded && options->pprof)
		return usage_error("--folded and --pprof are two formats; give one of them");
	if (!is_of_whole_file(options) || (!options->operands[1] && !options->store))
		return 0;
	return usage_error(
		"report takes one file that --json wrote, - for standard input, or an incident's id, as in: "
		"memtrace report FILE -o PAGE.html");
}

static const struct option_row rows[] = {
	OPTION("output", 'o', "FILE", WORD, output, "write there (default: stdout)"),
	OPTION("folded", 0, NULL, FLAG, folded, "folded stacks for flame-graph tools, in place of a page"),
	OPTION("pprof", 0, NULL, FLAG, pprof, "a profile for go tool pprof, in place of a page"),
	STORE_OPTION,
	{0},
};

const struct command report_command = {
	.name = "report",
	.usage = "  memtrace report [FILE|ID] -o PAGE.html  a page of pictures, of saved --json output or "
		 "one incident\n",
	.options = rows,
	.closing = "Examples:\n"
		   "  memtrace report crash.jsonl -o crash.html\n"
		   "  memtrace report 611f99d3c56a9b0f-22 -o incident.html\n"
		   "  memtrace report leak.jsonl --pprof -o leak.pb.gz\n"
		   "  dmesg | memtrace explain --json | memtrace report - -o log.html\n",
	.complete = complete,
	.run = run,
};
