/* memtrace explain: which logs to read, and the progress line. */
#include "user/engine/explain.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/cli/commands/commands.h"
#include "user/cli/destination.h"

#define BOOT_LOG "/dev/kmsg"
#define PROGRESS_INTERVAL (200 * MILLISECOND)

struct progress {
	struct sink *sink;
	uint64_t size; /* of the file; 0 for a pipe */
	uint64_t next_ns;
	bool shown;
};

static void show_progress(uint64_t bytes_read, void *context)
{
	struct progress *progress = context;

	if (!bytes_read && progress->shown)
		(void)fputs("\r\033[K", stderr);
	progress->shown &= bytes_read != 0;
	if (!bytes_read || monotonic_ns() < progress->next_ns)
		return;
	sink_flush(progress->sink);
	(void)fprintf(stderr, "\rmemtrace: %s read", BYTES(bytes_read));
	if (progress->size)
		(void)fprintf(stderr, ", %u%%", percent(bytes_read, progress->size));
	(void)fputs("\033[K", stderr);
	progress->shown = true;
	progress->next_ns = monotonic_ns() + PROGRESS_INTERVAL;
}

static int open_log(const char *path)
{
	bool boot = strcmp(path, BOOT_LOG) == 0;
	int fd = strcmp(path, "-") == 0
			 ? dup(STDIN_FILENO)
			 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (boot ? O_NONBLOCK : 0));
	struct stat status;

	if (fd < 0 && boot)
		return refuse(
			errno,
			"cannot read this boot's log (%s: %s); %s, or run: journalctl -k | memtrace explain",
			path, strerror(errno),
			errno == ENOENT || !geteuid()
				? "a container does not get it, so run memtrace on the host"
				: "kernel.dmesg_restrict keeps it for root, so use sudo");
	if (fd < 0)
		return refuse(errno, "cannot read %s: %s; %s", path, strerror(errno),
			      errno == EACCES ? "use sudo, or join the group that may read logs (adm)"
					      : "check its name");
	if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
		(void)close(fd);
		return refuse(
			EISDIR,
			"%s is a folder; give the logs in it, as in: memtrace explain /var/log/kern.log*",
			path);
	}
	return fd;
}

static bool is_same_file(const char *output, const char *input)
{
	struct stat written, read;

	return output && stat(output, &written) == 0 && S_ISREG(written.st_mode) &&
	       (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) == 0 &&
	       written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

/* A terminal or /dev/null has nothing to give. */
static bool input_is_redirected(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

static bool explain_files(char *const *paths, const struct outputs *outputs)
{
	struct progress progress = {.sink = outputs->each->sink,
				    .next_ns = monotonic_ns() + PROGRESS_INTERVAL};
	cleanup(explainer_free) struct explainer *explainer =
		explainer_new(outputs, isatty(STDERR_FILENO) ? show_progress : NULL, &progress);
	bool whole = true, any = false;
	struct stat status;

	for (; *paths; paths++) {
		auto_close int fd = open_log(*paths);

		whole &= fd >= 0;
		if (fd < 0)
			continue;
		if (!any)
			sink_start(progress.sink);
		any = true;
		progress.size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
		whole &= explainer_read(explainer, fd, strcmp(*paths, "-") == 0 ? "standard input" : *paths);
	}
	if (any)
		explainer_finish(explainer);
	return whole;
}

static int run(const struct options *options)
{
	char *const fallback[] = {input_is_redirected() ? "-" : BOOT_LOG, NULL};
	char *const *paths = options->operands[0] ? options->operands : fallback;
	auto_free struct sink *sink = must_calloc(1, sizeof(*sink));
	struct outputs outputs;

	for (char *const *path = paths; *path; path++) {
		if (!is_same_file(options->output, *path))
			continue;
		complain("%s is a log that is to be read; give -o another file", options->output);
		return EXIT_USAGE;
	}
	(void)signal(SIGPIPE, SIG_IGN);
	if (destination_open(options, sink, &outputs))
		return failure_status;

	bool whole = explain_files(paths, &outputs);

	return destination_close(sink, &outputs) || !whole ? failure_status : 0;
}

static int complete(struct options *options)
{
	return check_append(options);
}

static const struct option_row rows[] = {
	JSON_OPTION,
	OPTION("output", 'o', "FILE", WORD, output, "write there (default: stdout)"),
	APPEND_OPTION,
	OPTION("verbose", 'v', NULL, FLAG, verbose, "show every report in full, however many are alike"),
	{0},
};

const struct command explain_command = {
	.name = "explain",
	.usage = "  memtrace explain [OPTIONS] [FILE...|-]  saved kernel logs; with no FILE or pipe, this "
		 "boot's\n",
	.options = rows,
	.closing = "Examples:\n"
		   "  dmesg | memtrace explain\n"
		   "  memtrace explain /var/log/kern.log*\n",
	.complete = complete,
	.run = run,
};
