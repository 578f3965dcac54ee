#include "user/output/sink.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/file.h"

#define PATIENCE_MS 1000
#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY | O_APPEND)
#define BATCH_BYTES (64 * KIB)
#define LARGEST_FILE_WRITE (4 * MIB)
#define RETRY_INTERVAL SECOND

/* To the end of the screen, as a terminal that is made narrower folds the line. */
#define ERASE_AND_RETURN "\033[J\r"

static void take(struct sink *sink, int fd)
{
	struct stat status = {.st_mode = S_IFREG};

	(void)fstat(fd, &status);
	sink->fd = fd;
	sink->may_block = !S_ISREG(status.st_mode);
	sink->is_pipe = S_ISFIFO(status.st_mode);
}

void sink_use(struct sink *sink, int fd, const char *name)
{
	*sink = (struct sink){.name = name};
	take(sink, fd);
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
	sink->appends = append;
	return 0;
}

/* Opened anew, because O_NONBLOCK would also change the descriptor that a command shares. */
static int open_again(int fd, int flags)
{
	char path[32];

	set_text(path, "/proc/self/fd/%d", fd);
	return open(path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

bool file_ends_in_half_a_line(int written)
{
	auto_close int fd = open_again(written, O_RDONLY);
	char last;

	return fd >= 0 && pread(fd, &last, 1, lseek(fd, 0, SEEK_END) - 1) == 1 && last != '\n';
}

void sink_start(struct sink *sink)
{
	/* A pipe or a terminal has nothing to truncate. */
	if (sink->truncate && ftruncate(sink->fd, 0) && errno != EINVAL)
		sink->error = errno;
	if (sink->appends && !sink->may_block && file_ends_in_half_a_line(sink->fd))
		sink_write(sink, "\n", 1);
	sink->created = NULL;
	sink->appends = false;
}

/* A terminal can poll as writable with room for one byte, and a pipe can have other writers. */
void sink_never_wait(struct sink *sink)
{
	unsigned number;
	/* Opening a pseudo-terminal's master again would make a new one. */
	bool is_terminal = isatty(sink->fd) && ioctl(sink->fd, TIOCGPTN, &number);
	int fd = sink->is_pipe || is_terminal ? open_again(sink->fd, O_WRONLY) : -1;

	sink->queues = true;
	if (fd < 0)
		return;
	if (sink->fd > STDERR_FILENO)
		(void)close(sink->fd);
	sink->fd = fd;
}

void sink_persevere(struct sink *sink)
{
	sink->perseveres = true;
}

bool sink_admits(struct sink *sink, enum rank rank)
{
	static const size_t room[] = {
		[RANK_EVENT] = 8 * MIB, [RANK_REPORT] = 12 * MIB, [RANK_DEATH] = 24 * MIB};
	bool admitted = sink_backlog(sink) < room[rank] && !(sink->trouble && rank == RANK_EVENT);

	sink->dropped += !admitted;
	return admitted;
}

/* A pipe takes PIPE_BUF whole or not at all. */
static size_t next_piece(const struct sink *sink)
{
	const char *text = sink->queue + sink->written;
	size_t most = sink->may_block ? PIPE_BUF : LARGEST_FILE_WRITE;

	if (sink_backlog(sink) <= most)
		return sink_backlog(sink);

	const char *line_end = memrchr(text, '\n', most);

	return line_end ? (size_t)(line_end + 1 - text) : most;
}

static void note_file_write(struct sink *sink)
{
	int before = sink->trouble, error = sink->write.error;

	sink->written += sink->write.written;
	sink->retry_ns = error ? monotonic_ns() + RETRY_INTERVAL : 0;
	if (error || !sink_backlog(sink))
		sink->trouble = error;
	if (sink->is_for_complaints || !before == !sink->trouble)
		return;
	if (sink->trouble)
		complain("cannot write to %s: %s; tracing goes on, and findings are held back until there is "
			 "room",
			 sink->name, strerror(error));
	else
		complain("%s is being written again; lines lost so far: %s", sink->name,
			 COUNT(sink->dropped));
}

/* Returns whether the write that is under way has ended. */
static bool await_file(struct sink *sink, bool wait)
{
	while (!background_write_await(&sink->write, wait ? PATIENCE_MS * MILLISECOND : 0))
		if (!wait || (sink->should_give_up && sink->should_give_up()))
			return false;
	return true;
}

static void write_to_file(struct sink *sink, bool wait)
{
	bool may_start = wait || monotonic_ns() >= sink->retry_ns;

	while (sink->write.job || (may_start && sink_backlog(sink))) {
		if (!sink->write.job)
			(void)background_write_start(
				&sink->write, &(struct write_order){WRITE_LINES, sink->fd,
								    .bytes = sink->queue + sink->written,
								    .size = next_piece(sink)});
		if (!await_file(sink, wait))
			return;
		note_file_write(sink);
		may_start = !sink->write.error;
	}
}

static void write_backlog(struct sink *sink, bool wait)
{
	while (sink_backlog(sink) && !sink->error) {
		if (sink->may_block && !poll_one(sink->fd, POLLOUT, wait ? PATIENCE_MS : 0)) {
			if (!wait)
				return;
			sink->error = sink->should_give_up && sink->should_give_up() ? EPIPE : 0;
			continue;
		}

		ssize_t written = write(sink->fd, sink->queue + sink->written, next_piece(sink));

		if (written >= 0)
			sink->written += written;
		else if (errno != EINTR && errno != EAGAIN)
			sink->error = errno;
		else if (!wait)
			return;
	}
}

static void flush(struct sink *sink, bool wait)
{
	if (sink->write.job || (sink->perseveres && !sink->may_block))
		write_to_file(sink, wait);
	else
		write_backlog(sink, wait);
	if (sink->error)
		sink->written = sink->used;
	if (sink->written && sink->written >= sink_backlog(sink)) {
		sink->used -= sink->written;
		memmove(sink->queue, sink->queue + sink->written, sink->used);
		sink->written = 0;
	}
	if (!sink->used && sink->capacity > 4 * BATCH_BYTES) {
		free(sink->queue);
		sink->queue = NULL;
		sink->capacity = 0;
	}
	sink->tried = sink->used;
}

void sink_flush(struct sink *sink)
{
	/* Or a quiet trace would go on until it had something to say. */
	if (sink->queues && sink->is_pipe && !sink->error && poll_one(sink->fd, POLLOUT, 0) & POLLERR)
		sink->error = EPIPE;
	flush(sink, !sink->queues);
}

void sink_drain(struct sink *sink)
{
	flush(sink, true);
}

static void enqueue(struct sink *sink, const char *text, size_t length)
{
	if (sink->used + length > sink->tried + BATCH_BYTES)
		flush(sink, !sink->queues);
	if (sink->used + length >= sink->capacity) {
		sink->capacity = larger(BATCH_BYTES, 2 * (sink->used + length));
		sink->queue = must_resize(sink->queue, sink->capacity, 1);
	}
	memcpy(sink->queue + sink->used, text, length);
	sink->used += length;
	sink->taken += length;
}

void sink_erase_status(struct sink *sink)
{
	if (sink->shows_status)
		enqueue(sink, "\r" ERASE_AND_RETURN, strlen("\r" ERASE_AND_RETURN));
	sink->shows_status = false;
}

void sink_write(struct sink *sink, const char *text, size_t length)
{
	sink_erase_status(sink);
	enqueue(sink, text, length);
}

void sink_show_status(struct sink *sink, const char *line)
{
	if (!sink_backlog(sink)) {
		enqueue(sink, "\r", 1);
		enqueue(sink, line, strlen(line));
		enqueue(sink, ERASE_AND_RETURN, strlen(ERASE_AND_RETURN));
		sink->shows_status = true;
	}
	sink_flush(sink);
}

/* Closing a file that hangs would hang too. */
static int close_unless_busy(const struct sink *sink)
{
	return sink->fd > STDERR_FILENO && !sink->write.job && close(sink->fd) ? errno : 0;
}

void sink_switch(struct sink *sink, int fd)
{
	(void)close_unless_busy(sink);
	take(sink, fd);
	sink->retry_ns = 0;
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
	sink_switch(sink, fd);
	return !sink->may_block && fstat(fd, &status) == 0 && !status.st_size;
}

static uint64_t lines_in_backlog(const struct sink *sink)
{
	uint64_t lines = 0;

	for (size_t at = sink->written; at < sink->used; at++)
		lines += sink->queue[at] == '\n';
	return lines;
}

void sink_close(struct sink *sink)
{
	sink_drain(sink);
	if ((sink->trouble || sink_backlog(sink)) && !sink->is_for_complaints)
		complain("%s could not be written to the end: %s; lines lost: %s", sink->name,
			 sink->write.job ? "it does not answer" : strerror(sink->trouble),
			 COUNT(sink->dropped + lines_in_backlog(sink)));
	free(sink->queue);
	sink->queue = NULL;
	if (sink->created)
		(void)unlink(sink->created);

	int error = close_unless_busy(sink);

	sink->error = sink->error ?: error;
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
