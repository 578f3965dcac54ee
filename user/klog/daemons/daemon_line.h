/* The lines that OOM daemons log. One line can be a whole kill, or a part of one: see daemon_log.h. */
#pragma once

#include "user/model/event/logged.h"

enum daemon_part {
	DAEMON_PART_NONE,
	DAEMON_PART_GROUNDS, /* for a kill that may follow */
	DAEMON_PART_VICTIM, /* who would be chosen */
	DAEMON_PART_SIZE, /* of that process, like the next */
	DAEMON_PART_CGROUP,
	DAEMON_PART_KILL, /* of that process, unless it names its own */
	DAEMON_PART_OUTCOME, /* of the latest kill */
	DAEMON_PART_DRY_RUN, /* the latest kill was none */
};

/* These take a zeroed part. A program can quote a daemon, so a line counts only in its whole form, from its
 * start. */
enum daemon_part oomd_line_parse(const struct log_line *line, struct daemon_kill *part);
enum daemon_part earlyoom_line_parse(const struct log_line *line, struct daemon_kill *part);
enum daemon_part nohang_line_parse(const struct log_line *line, struct daemon_kill *part);
