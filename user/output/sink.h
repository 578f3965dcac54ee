/* Where reports go. Each write ends with a line, so that a reader does not find half of one. */
#pragma once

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
	int error; /* of the first write that failed; later output is dropped */
	uint64_t dropped;
	char *queue; /* from `written` to `used` is still to be written */
	size_t written, tried, used, capacity;
};

void sink_use(struct sink *sink, int fd, const char *name);

/* Leaves an existing file as it is until sink_start(), so that a refusal later loses nothing. */
int sink_open(struct sink *sink, const char *path, bool append);
void sink_start(struct sink *sink);

/* From now on only sink_drain() and sink_close() wait for the reader. */
void sink_never_wait(struct sink *sink);

/* Whether there is room for something of that rank. If not, it counts as dropped. */
bool sink_admits(struct sink *sink, enum rank rank);

static inline size_t sink_backlog(const struct sink *sink)
{
	return sink->used - sink->written;
}

/* `text` is one or more whole lines. */
void sink_write(struct sink *sink, const char *text, size_t length);
void sink_flush(struct sink *sink);
void sink_drain(struct sink *sink);

/* On a terminal: a line that stays until the next write. It is left out while the reader is behind. */
void sink_show_status(struct sink *sink, const char *line);
void sink_erase_status(struct sink *sink);

/* After the file has been rotated. Returns whether it is a new one. */
bool sink_reopen(struct sink *sink);

void sink_close(struct sink *sink);

/* A terminal, and NO_COLOR does not object. */
bool sink_wants_colour(const struct sink *sink);

/* Whether systemd has connected it to the journal. */
bool sink_is_journal(const struct sink *sink);
