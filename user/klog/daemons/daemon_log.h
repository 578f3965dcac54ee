/* Makes one kill of all that is logged of it: the grounds, the victim, each signal, and systemd's own line.
 */
#pragma once

#include "user/model/event/logged.h"

#define OPEN_KILLS_CAP 8

typedef void daemon_kill_handler(const struct daemon_kill *kill, void *context);

struct daemon_log {
	daemon_kill_handler *handle;
	void *context;
	struct open_kill *open; /* the one that was last heard of comes last */
	struct daemon_kill *foretold; /* what has been said of a kill that has not come yet */
};

/* Whether the line is one that daemon_log_read() has a use for. */
bool daemon_log_wants(const struct log_line *line);

void daemon_log_read(struct daemon_log *log, const struct log_line *line);
void daemon_log_flush(struct daemon_log *log);
void daemon_log_release(struct daemon_log *log);
