/* nohang's report, which describes the victim over several lines and only then says what it sends. */

#include <signal.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/daemons/daemon_line.h"

/* "903309, name: mysqld, badness: 849", or "903309, name: mysqld, state: S, EUID: 27, ...". */
static enum daemon_part parse_victim(const char *cursor, struct daemon_kill *part)
{
	uint64_t pid;

	scan_spaces(&cursor);
	if (!scan_decimal(&cursor, &pid) || !pid || pid > INT32_MAX ||
	    !(scan_literal(&cursor, ", name: ") || scan_literal(&cursor, ", Name: ")))
		return DAEMON_PART_NONE;

	const char *end = text_last(cursor, ", state: ") ?: text_last(cursor, ", badness: ");

	if (!end)
		return DAEMON_PART_NONE;
	part->pid = pid;
	text_clean(part->comm, sizeof(part->comm), cursor, end - cursor);
	return DAEMON_PART_VICTIM;
}

static enum daemon_part parse_size(const char *text, struct daemon_kill *part)
{
	uint64_t size;

	if (!decimal_after(text, "RSS:", &size) || size >= UINT64_MAX / MIB)
		return DAEMON_PART_NONE;
	part->resident = size * (strstr(text, " KiB") ? KIB : MIB);
	return DAEMON_PART_SIZE;
}

enum daemon_part nohang_line_parse(const struct log_line *line, struct daemon_kill *part)
{
	const char *text = line->message;

	if (scan_literal(&text, "PID:"))
		return parse_victim(text, part);
	if (starts_with(text, "Vm, MiB:") || starts_with(text, "VmRSS:") ||
	    starts_with(text, "Victim VmRSS:"))
		return parse_size(text, part);
	if (scan_literal(&text, "cgroup_v2: ") && *text == '/') {
		copy_until(part->logged.cgroup, PATH_SIZE, text, "\n");
		return DAEMON_PART_CGROUP;
	}
	if (is_like(text, "MemAvailable [[]*<= *", "PSI avg*> *", "MemUsedZram [[]*>= *")) {
		copy_until(part->grounds, sizeof(part->grounds), text, "\n");
		return DAEMON_PART_GROUNDS;
	}
	if (starts_with(text, "Cannot send a signal") || starts_with(text, "Selected process died before")) {
		part->logged.outcome = KILL_FAILED;
		return DAEMON_PART_OUTCOME;
	}
	if (!scan_literal(&text, "Sending ") && !scan_literal(&text, "Send "))
		return DAEMON_PART_NONE;
	part->signal = starts_with(text, "SIGTERM to the victim")   ? SIGTERM
		       : starts_with(text, "SIGKILL to the victim") ? SIGKILL
								    : 0;
	return part->signal ? DAEMON_PART_KILL : DAEMON_PART_NONE;
}
