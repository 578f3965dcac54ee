#include "user/klog/parse/death_line.h"

#include <signal.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/crash_line.h"
#include "user/klog/parse/log_marker.h"

/* "bash[6767] vsyscall attempted with vsyscall=none ip:ffffffffff600400 cs:33 sp:7ffd81c0d5a8 ..." */
static bool parse_vsyscall(const struct log_line *line, const char *marker, struct crash_line *crash)
{
	const char *cursor = text_after(marker, "vsyscall=none ip:");

	crash->sources = CRASH_VSYSCALL;
	crash->signal = SIGSEGV;
	crash->has_ip = scan_hex(&cursor, &crash->ip) && *cursor == ' ';
	return strstr(marker, "vsyscall=none") && crash_line_thread(line, marker, crash);
}

/* Before it may stand "program: thread: ", or before 3.10 "thread/12: ". */
static bool parse_fatal_signal(const struct log_line *line, const char *marker, struct crash_line *crash)
{
	const char *cursor = text_after(marker, "signal ");
	uint64_t signal;

	if (!scan_decimal(&cursor, &signal) || *cursor != '.' || !signal || signal >= NSIG)
		return false;
	crash->sources = CRASH_FATAL_SIGNAL;
	crash->signal = (int)signal;
	if (marker == line->message)
		return true;
	if (marker - line->message < 2 || !starts_with(marker - 2, ": "))
		return !line->exact && !strchr("\"'`", marker[-1]);

	struct log_line last_name = *line;
	const char *after_program = text_after(line->message, ": ");

	last_name.message = after_program < marker - 2 ? after_program : line->message;
	log_name_before(&last_name, marker - 2, crash->thread);
	return true;
}

/* "NAME:12 due to hardware memory corruption". A name can hold colons. */
static bool parse_poisoned(const char *name, const char *end, struct crash_line *crash)
{
	const char *colon = name && end > name ? memrchr(name, ':', end - name) : NULL;
	uint64_t tid;

	if (!decimal_after(colon, ":", &tid) || tid > INT32_MAX)
		return false;
	crash->tid = tid;
	text_clean(crash->thread, sizeof(crash->thread), name, colon - name);
	return true;
}

/* The other lines of a failed page say only what became of it, and often nobody dies. */
static bool parse_bad_memory(const char *text, struct crash_line *crash)
{
	const char *cursor = text;

	crash->sources = CRASH_BAD_MEMORY;
	crash->signal = SIGBUS;
	if (starts_with(text, "Memory error not recovered"))
		return true;
	if (scan_literal(&cursor, "Memory failure: 0x") || scan_literal(&cursor, "MCE 0x"))
		(void)scan_hex(&cursor, &crash->bad_page);
	else
		(void)scan_literal(&cursor, "MCE");
	if (scan_literal(&cursor, ": forcibly killing ")) {
		crash->signal = SIGKILL;
		return parse_poisoned(cursor, text_last(cursor, " because of failure to unmap"), crash);
	}

	const char *end = text_last(cursor, " due to hardware memory");

	crash->has_address = hex_after(end, " fault at ", &crash->address);
	return (scan_literal(&cursor, ": Sending SIGBUS to ") || scan_literal(&cursor, ": Killing ")) &&
	       parse_poisoned(cursor, end, crash);
}

bool death_line_parse(const struct log_line *line, struct crash_line *crash)
{
	struct log_marker marker = log_marker_of(line);

	if (marker.subject != LOG_DEATH)
		return false;
	*crash = (struct crash_line){.place = line->place};
	if (starts_with(marker.at, "] vsyscall"))
		return parse_vsyscall(line, marker.at, crash);
	if (starts_with(marker.at, "potentially"))
		return parse_fatal_signal(line, marker.at, crash);
	return parse_bad_memory(marker.at, crash);
}
