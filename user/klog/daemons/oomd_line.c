/* systemd-oomd's kills, and the line in which systemd tells of one under the unit's name. */

#include <signal.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/daemons/daemon_line.h"

/* "/user.slice being 51.07% > 50.00% for > 20s with reclaim activity" */
static void parse_pressure(const char *text, struct daemon_kill *part)
{
	const char *being = text_last(text, " being "), *end = text_last(being, " with reclaim");

	if (!end)
		return;
	text_clean(part->logged.pressed_cgroup, PATH_SIZE, text, being - text);
	being += strlen(" being ");
	if (being < end)
		text_clean(part->grounds, sizeof(part->grounds), being, end - being);
}

/* "memory used (1) / total (2) and swap used (3) / total (4) being more than 90.00%", at first without the
 * memory. */
static void parse_swap(const char *text, struct daemon_kill *part)
{
	const char *cursor = text_after(text, "swap used (");
	uint64_t used, total;

	if (scan_decimal(&cursor, &used) && scan_literal(&cursor, ") / total (") &&
	    scan_decimal(&cursor, &total) && *cursor == ')') {
		part->logged.swap_used = used;
		part->logged.swap_total = total;
	}
	copy_until(part->grounds, sizeof(part->grounds), text_after(text, ") being "), "\n");
}

static enum daemon_part parse_kill(const char *path, struct daemon_kill *part)
{
	const char *end = strstr(path, " for killing due to ") ?: strstr(path, " due to "),
		   *reason = text_after(end, " due to ");

	if (*path != '/' || !reason)
		return DAEMON_PART_NONE;
	text_clean(part->logged.cgroup, PATH_SIZE, path, end - path);
	if (scan_literal(&reason, "memory pressure for ")) {
		parse_pressure(reason, part);
	} else if (starts_with(reason, "memory used (") || starts_with(reason, "swap used (")) {
		part->logged.for_swap = true;
		parse_swap(reason, part);
	} else {
		return DAEMON_PART_NONE;
	}
	return DAEMON_PART_KILL;
}

/* "a.scope: systemd-oomd killed 12 process(es) in this unit.", with "some" if it has no count. */
static enum daemon_part parse_unit(const char *message, struct daemon_kill *part)
{
	const char *cursor = message + strcspn(message, " ");

	if (cursor == message || cursor[-1] != ':')
		return DAEMON_PART_NONE;
	text_clean(part->logged.unit, sizeof(part->logged.unit), message, cursor - 1 - message);
	return strchr(part->logged.unit, '.') && scan_literal(&cursor, " systemd-oomd killed ") &&
			       (scan_decimal(&cursor, &part->logged.processes) ||
				scan_literal(&cursor, "some")) &&
			       starts_with(cursor, " process(es)")
		       ? DAEMON_PART_KILL
		       : DAEMON_PART_NONE;
}

enum daemon_part oomd_line_parse(const struct log_line *line, struct daemon_kill *part)
{
	const char *text = line->message;

	part->signal = SIGKILL;
	if (line->writer != WRITER_SYSTEMD &&
	    (scan_literal(&text, "Killed ") || scan_literal(&text, "Marked ")))
		return parse_kill(text, part);
	part->sender_pid = 0;
	return line->writer == WRITER_OOMD ? DAEMON_PART_NONE : parse_unit(text, part);
}
