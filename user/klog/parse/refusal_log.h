/* Makes one refusal of the lines that it takes: each layer that it passes through can log it, and a stack can
 * follow. */
#pragma once

#include "user/model/event/logged.h"

typedef void refusal_handler(const struct refusal_line *refusal, void *context);

struct refusal_log {
	refusal_handler *handle;
	void *context;
	uint64_t patience_ns; /* for another line of a refusal */
	struct refusal_line *open;
	bool has_dump; /* the line that names the running thread has come */
};

/* Takes any line, with a marker or without. */
void refusal_log_read(struct refusal_log *log, const struct log_line *line);

void refusal_log_flush(struct refusal_log *log);
void refusal_log_release(struct refusal_log *log);
