/* Takes off whatever dmesg, syslog, journalctl, grep, kubectl or a mail program put before a kernel message.
 */
#pragma once

#include "user/model/event/log_line.h"

struct prefixed_line {
	struct log_line line; /* its place has no file, line number or time_ns yet */
	bool from_user; /* the prefix says that a program wrote it */
	bool has_prefix;
	bool escaped; /* as /dev/kmsg does it */
	uint64_t clock_ns; /* 0 for none, like the next */
	uint64_t uptime_ns;
	uint64_t source; /* a hash of the file name that grep put before it */
};

/* A program can quote the kernel, so of the lines that one wrote only an OOM daemon's count. */
static inline bool is_left_out(const struct prefixed_line *line)
{
	return line->from_user && !line->line.writer;
}

/* The message points into `text`. */
void log_prefix_split(const char *text, struct prefixed_line *out);

/* Takes a daemon's tag off the start of a message that has no other prefix. */
void log_prefix_take_daemon(struct prefixed_line *out);

/* Sets the clock, the time and the stamp from a date that stands alone. */
void log_prefix_set_date(const char *date, struct prefixed_line *out);
