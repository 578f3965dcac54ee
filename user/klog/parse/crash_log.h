/* Makes one crash of all the lines of one death, though those of several deaths interleave. */
#pragma once

#include "user/model/event/logged.h"

#define OPEN_CRASHES_CAP 8

typedef void crash_handler(const struct crash_line *crash, void *context);

struct crash_log {
	crash_handler *handle;
	void *context;
	uint64_t patience_ns; /* for another line of a death */
	struct open_crash *open; /* oldest first */
	struct open_crash *dumped; /* whose thread and registers may come next */
};

/* Takes any line, with a marker or without. */
void crash_log_read(struct crash_log *log, const struct log_line *line);

void crash_log_flush(struct crash_log *log);
void crash_log_release(struct crash_log *log);
