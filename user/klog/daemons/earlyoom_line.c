/* earlyoom's lines, in the wordings of versions 0.9 to 1.9. */

#include <signal.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/daemons/daemon_line.h"

static bool scan_pid(const char **cursor, struct daemon_kill *part)
{
	uint64_t pid;

	if (!scan_decimal(cursor, &pid) || !pid || pid > INT32_MAX)
		return false;
	part->pid = pid;
	return true;
}

/* `end` is where the name stops. The line's figures come after it, and then perhaps a command line. */
static enum daemon_part finish_kill(const char *name, const char *end, struct daemon_kill *part)
{
	const char *cursor = text_after(end, "VmRSS");
	uint64_t number;

	if (!end)
		return DAEMON_PART_NONE;
	text_clean(part->comm, sizeof(part->comm), name, end - name);
	if (!part->signal)
		part->signal =
			decimal_after(end, " with signal ", &number) && number == SIGTERM ? SIGTERM : SIGKILL;
	(void)scan_literal(&cursor, ":");
	scan_spaces(&cursor);
	if (scan_decimal(&cursor, &number) && starts_with(cursor, " MiB") && number < UINT64_MAX / MIB)
		part->resident = number * MIB;
	return DAEMON_PART_KILL;
}

/* From 1.3: `SIGTERM to process 29410 uid 1000 "cluster": badness 1264, VmRSS 23964 MiB`. */
static enum daemon_part parse_sending(const char *cursor, struct daemon_kill *part)
{
	part->signal = scan_literal(&cursor, "SIGTERM")	  ? SIGTERM
		       : scan_literal(&cursor, "SIGKILL") ? SIGKILL
							  : 0;
	if (!part->signal || !scan_literal(&cursor, " to process ") || !scan_pid(&cursor, part))
		return DAEMON_PART_NONE;
	if (scan_literal(&cursor, " uid "))
		cursor += strspn(cursor, "-" DIGITS);
	if (!scan_literal(&cursor, " \""))
		return DAEMON_PART_NONE;

	const char *badness = strstr(cursor, "\": badness"), *score = strstr(cursor, "\": oom_score");

	return finish_kill(cursor, badness && (!score || badness < score) ? badness : score, part);
}

/* Before 1.3, after "Killing process": ` 12 "a" with signal 15: `, ` 'a' with signal 15, pid: 12, `, `: a,
 * pid: 12, ` or ` 12 a`. */
static enum daemon_part parse_killing(const char *cursor, bool is_earlyooms, struct daemon_kill *part)
{
	const char *pid = text_after(cursor, ", pid: ");

	if (!is_earlyooms && (!strstr(cursor, " badness") || !strstr(cursor, ", VmRSS")))
		return DAEMON_PART_NONE;
	if (scan_literal(&cursor, " '") || scan_literal(&cursor, ": "))
		return scan_pid(&pid, part)
			       ? finish_kill(cursor,
					     strstr(cursor, "' with signal ") ?: strstr(cursor, ", pid: "),
					     part)
			       : DAEMON_PART_NONE;
	if (!scan_literal(&cursor, " ") || !scan_pid(&cursor, part) || !scan_literal(&cursor, " "))
		return DAEMON_PART_NONE;
	if (scan_literal(&cursor, "\""))
		return finish_kill(cursor, strstr(cursor, "\" with signal "), part);
	return finish_kill(cursor, cursor + strlen(cursor), part);
}

/* "2430 of 31808 MiB ( 7.64%), swap free: 1419 of 15903 MiB ( 8.93%)", without its padding. */
static enum daemon_part parse_levels(const char *message, struct daemon_kill *part)
{
	char squeezed[sizeof(part->grounds)];
	size_t length = 0;

	for (const char *at = message; *at && length < sizeof(squeezed); at++)
		if (*at != ' ' || (at[-1] != ' ' && at[-1] != '('))
			squeezed[length++] = *at;
	text_clean(part->grounds, sizeof(part->grounds), squeezed, length);
	return DAEMON_PART_GROUNDS;
}

enum daemon_part earlyoom_line_parse(const struct log_line *line, struct daemon_kill *part)
{
	const char *text = line->message;

	if (scan_literal(&text, "sending "))
		return parse_sending(text, part);
	if (scan_literal(&text, "Killing process") || scan_literal(&text, "killing process"))
		return parse_killing(text, line->writer == WRITER_EARLYOOM, part);
	if (starts_with(text, "mem avail: "))
		return parse_levels(text, part);
	if (starts_with(text, "dryrun, not actually"))
		return DAEMON_PART_DRY_RUN;
	if (starts_with(text, "escalating to SIGKILL"))
		part->logged.outcome = KILL_ESCALATED;
	/* With "Timer expired" the signal was sent, and the process was slow to go. */
	else if (is_like(text, "kill failed: *", "kill() failed*", "Could not kill process*") &&
		 !strstr(text, "Timer expired"))
		part->logged.outcome = KILL_FAILED;
	return part->logged.outcome ? DAEMON_PART_OUTCOME : DAEMON_PART_NONE;
}
