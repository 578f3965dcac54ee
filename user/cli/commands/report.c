/* memtrace report: where the saved trace comes from, and where the page goes. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/cli/commands/commands.h"
#include "user/cli/destination.h"
#include "user/incident/saved_file.h"
#include "user/report/report.h"

static int open_trace(const char *path)
{
	auto_close int fd =
		strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return refuse(errno, "cannot read %s: %s; %s", path, strerror(errno),
			      errno == EACCES ? "use sudo, or have its owner let you read it"
					      : "check its name");
	if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		return refuse(EISDIR, "%s is a folder; give the file in it that --json wrote", path);
	return take_descriptor(&fd);
}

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

static int run(const struct options *options)
{
	const char *output = destination_file(options);
	const char *name = strcmp(options->operands[0], "-") == 0 ? "standard input" : options->operands[0];

	if (options->pprof && is_terminal(output)) {
		complain("a profile is binary, and no use on a terminal; add -o FILE.pb.gz, and open that "
			 "with go tool pprof");
		return EXIT_USAGE;
	}
	if (!options->output && !options->folded && isatty(STDOUT_FILENO)) {
		complain("a page is no use on a terminal; add -o PAGE.html, and open that in a browser");
		return EXIT_USAGE;
	}

	auto_close int fd = open_trace(options->operands[0]);

	if (fd < 0)
		return failure_status;
	if (would_overwrite(fd, output)) {
		complain("%s is the trace that is to be read; give -o another file", output ?: name);
		return EXIT_USAGE;
	}

	cleanup(saved_trace_free) struct saved_trace *trace = saved_file_read(fd, name);

	if (!trace)
		return failure_status;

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
	if (options->operands[0] && !options->operands[1])
		return 0;
	return usage_error("report takes one file that --json wrote, or - for standard input, as in: "
			   "memtrace report FILE -o PAGE.html");
}

static const struct option_row rows[] = {
	OPTION("output", 'o', "FILE", WORD, output, "write there (default: stdout)"),
	OPTION("folded", 0, NULL, FLAG, folded, "folded stacks for flame-graph tools, in place of a page"),
	OPTION("pprof", 0, NULL, FLAG, pprof, "a profile for go tool pprof, in place of a page"),
	{0},
};

const struct command report_command = {
	.name = "report",
	.usage = "  memtrace report FILE [-o PAGE.html]     a page of pictures from saved --json output\n",
	.options = rows,
	.closing = "Examples:\n"
		   "  memtrace report crash.jsonl -o crash.html\n"
		   "  memtrace report leak.jsonl --pprof -o leak.pb.gz\n"
		   "  dmesg | memtrace explain --json | memtrace report - -o log.html\n",
	.complete = complete,
	.run = run,
};
