/* Where reports go. Each write ends with a line, so that a reader does not find half of one. */
#pragma once

#include "user/base/background_write.h"
#include "user/base/base.h"

/* What gives way first when the reader falls behind. */
enum rank {
	RANK_EVENT,
	RANK_REPORT,
	RANK_DEATH,
};

struct sink {
	int fd;
	const char *name;
	const char *created; /* the path, if the file is new and still empty */
	bool truncate;
	bool appends;
	bool may_block; /* not a regular file */
	bool is_pipe;
	bool queues; /* what a reader does not take is kept for later, in place of waiting */
	bool shows_status; /* the cursor is on a line that the next write erases */
	bool (*should_give_up)(void); /* asked while a reader takes nothing; may be NULL */
	bool perseveres; /* a file that fails or hangs is tried again, and meanwhile treated as a slow reader
			  */
	bool is_for_complaints; /* and so makes none */
	int error; /* of a write that failed for good; later output is dropped */
	int trouble; /* of the latest write, while it perseveres */
	uint64_t retry_ns;
	struct background_write write;
	uint64_t dropped;
	uint64_t taken; /* bytes, in all */
	char *queue; /* from `written` to `used` is still to be written */
	size_t written, tried, used, capacity;
};

/* As after a full disk, or a kill in the middle of a write. */
bool file_ends_in_half_a_line(int written);

void sink_use(struct sink *sink, int fd, const char *name);

/* Leaves an existing file as it is until sink_start(), so that a refusal later loses nothing. */
int sink_open(struct sink *sink, const char *path, bool append);
void sink_start(struct sink *sink);

/* From now on only sink_drain() and sink_close() wait for the reader. */
void sink_never_wait(struct sink *sink);

/* Call it once the sink has shown that it can be written to. */
void sink_persevere(struct sink *sink);

/* Whether there is room for something of that rank. If not, it counts as dropped. */
bool sink_admits(struct sink *sink, enum rank rank);

static inline size_t sink_backlog(const struct sink *sink)
{
	return sink->used - sink->written;
}

/* Whether poll() can say when more of the backlog will be taken. */
static inline bool sink_awaits_reader(const struct sink *sink)
{
	return sink->may_block && sink_backlog(sink);
}

/* `text` is one or more whole lines. */
void sink_write(struct sink *sink, const char *text, size_t length);
void sink_flush(struct sink *sink);
void sink_drain(struct sink *sink);

/* On a terminal: a line that stays until the next write. It is left out while the reader is behind. */
void sink_show_status(struct sink *sink, const char *line);
void sink_erase_status(struct sink *sink);

/* Goes on in another file, and closes the present one. */
void sink_switch(struct sink *sink, int fd);

/* After the file has been rotated. Returns whether it is a new one. */
bool sink_reopen(struct sink *sink);

void sink_close(struct sink *sink);

/* A terminal, and NO_COLOR does not object. */
bool sink_wants_colour(const struct sink *sink);

/* Whether systemd has connected it to the journal. */
bool sink_is_journal(const struct sink *sink);
