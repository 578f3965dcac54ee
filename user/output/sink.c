#include "user/output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"

#define PATIENCE_MS 1000
#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY | O_APPEND)

void sink_use(struct sink *sink, int fd, const char *name)
{
	struct stat status;

	*sink = (struct sink){
		.fd = fd, .name = name, .may_block = fstat(fd, &status) || !S_ISREG(status.st_mode)};
}

int sink_open(struct sink *sink, const char *path, bool append)
{
	int fd = open(path, WRITING | O_CREAT | O_EXCL, 0666);
	bool created = fd >= 0;

	if (!created && errno == EEXIST)
		fd = open(path, WRITING | O_CREAT, 0666);
	if (fd < 0)
		return refuse(
			errno,
			"cannot write to %s: %s; give -o a file in a folder that exists and is writable",
			path, strerror(errno));
	sink_use(sink, fd, path);
	sink->created = created ? path : NULL;
	sink->truncate = !append;
	return 0;
}

void sink_start(struct sink *sink)
{
	/* A pipe or a terminal has nothing to truncate. */
	if (sink->truncate && ftruncate(sink->fd, 0) && errno != EINVAL)
		sink->error = errno;
	sink->created = NULL;
}

static void write_all(struct sink *sink, const char *text, size_t length)
{
	while (length && !sink->error) {
		if (sink->may_block &&
		    poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, PATIENCE_MS) == 0) {
			sink->error = sink->should_give_up && sink->should_give_up() ? EPIPE : 0;
			continue;
		}

		/* A pipe that polls as writable takes PIPE_BUF without blocking. */
		ssize_t written =
			write(sink->fd, text, sink->may_block && length > PIPE_BUF ? PIPE_BUF : length);

		if (written >= 0) {
			text += written;
			length -= written;
		} else if (errno != EINTR && errno != EAGAIN) {
			sink->error = errno;
		}
	}
}

void sink_flush(struct sink *sink)
{
	write_all(sink, sink->buffer, sink->used);
	sink->used = 0;
}

void sink_write(struct sink *sink, const char *text, size_t length)
{
	if (length > sizeof(sink->buffer) - sink->used)
		sink_flush(sink);
	if (length > sizeof(sink->buffer)) {
		write_all(sink, text, length);
		return;
	}
	memcpy(sink->buffer + sink->used, text, length);
	sink->used += length;
}

bool sink_reopen(struct sink *sink)
{
	/* Without O_NONBLOCK, a FIFO that has no reader would stop the trace. */
	int fd = open(sink->name, WRITING | O_CREAT | O_NONBLOCK, 0666);
	struct stat status;

	if (fd < 0) {
		complain("cannot reopen %s: %s; writing on to the file that is open", sink->name,
			 strerror(errno));
		return false;
	}
	sink_flush(sink);
	(void)close(sink->fd);
	sink->fd = fd;
	sink->may_block = fstat(fd, &status) || !S_ISREG(status.st_mode);
	return !sink->may_block && !status.st_size;
}

void sink_close(struct sink *sink)
{
	sink_flush(sink);
	if (sink->created)
		(void)unlink(sink->created);
	if (sink->fd > STDERR_FILENO && close(sink->fd) && !sink->error)
		sink->error = errno;
}

bool sink_wants_colour(const struct sink *sink)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(sink->fd) && !(no_colour && no_colour[0]) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

bool sink_is_journal(const struct sink *sink)
{
	char stream[48];
	struct stat status;

	if (fstat(sink->fd, &status))
		return false;
	set_text(stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return strcmp(stream, getenv("JOURNAL_STREAM") ?: "") == 0;
}
