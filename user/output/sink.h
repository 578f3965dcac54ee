/* Where reports go. A file gets whole lines only, so a reader or a kill never finds half of one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "user/base/error.h"

struct sink {
	int fd;
	const char *name;
	const char *created; /* the path, if the file is new and still empty */
	bool truncate;
	bool may_block; /* not a regular file */
	bool (*should_give_up)(void); /* asked while a reader takes nothing; may be NULL */
	int error; /* of the first write that failed; later output is dropped */
	size_t used;
	char buffer[65536];
};

void sink_use(struct sink *sink, int fd, const char *name);

/* Leaves an existing file as it is until sink_start(), so that a refusal later loses nothing. */
int sink_open(struct sink *sink, const char *path, bool append);
void sink_start(struct sink *sink);

/* `text` is one or more whole lines. */
void sink_write(struct sink *sink, const char *text, size_t length);
void sink_flush(struct sink *sink);

/* After the file has been rotated. Returns whether it is a new one. */
bool sink_reopen(struct sink *sink);

void sink_close(struct sink *sink);

/* A terminal, and NO_COLOR does not object. */
bool sink_wants_colour(const struct sink *sink);

/* Whether systemd has connected it to the journal. */
bool sink_is_journal(const struct sink *sink);
