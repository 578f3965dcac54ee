/*
 * Nearly every line of a large log is of no interest, so a block is searched for keywords and only the lines
 * that have one are taken apart. The lines without one that matter, such as an OOM report's, come soon after
 * one that has.
 */
#include "user/klog/saved/saved_log.h"

#include <ctype.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/crash_line.h"
#include "user/klog/parse/log_marker.h"
#include "user/klog/parse/oom_log.h"

/* What people paste is short, and can have been mangled in any way. */
#define LINES_AT_START 2000
#define LINES_IN_REPORT 500
#define LINES_AFTER_FIELD 50
#define LINES_IN_DUMP 40

#define LONG_LINES_TOLD 3
#define NO_BREAK_SPACE "\xc2\xa0"

void saved_log_init(struct saved_log *log, log_line_handler *handle, void *context)
{
	*log = (struct saved_log){.order = {.handle = handle, .context = context}};
	keywords_init(&log->keywords, log_keywords);
}

void saved_log_release(struct saved_log *log)
{
	log_order_release(&log->order);
	log_json_release(&log->json);
	byte_stream_close(&log->file.stream);
}

void saved_log_begin_file(struct saved_log *log, int fd, const char *name)
{
	byte_stream_close(&log->file.stream);
	memset(&log->file, 0, sizeof(log->file));
	byte_stream_open(&log->file.stream, fd, name);
	log->line = log->open_reports = 0;
	log->look_until_line = LINES_AT_START;
}

static void look_further(struct saved_log *log, uint64_t lines)
{
	log->look_until_line = larger(log->look_until_line, log->line + lines);
}

/* Whether `text` is a crash's line that could still go on to name a module. */
static bool awaits_module(const char *text)
{
	struct log_marker marker = log_marker_first(text);

	return marker.subject == LOG_CRASH && !strstr(marker.at, " in ");
}

static void follow_reports(struct saved_log *log, const char *message, enum log_subject subject)
{
	if (subject == LOG_OOM && strstr(message, "Killed process ")) {
		log->open_reports -= !!log->open_reports;
		if (!log->open_reports && log->line > LINES_AT_START)
			log->look_until_line = 0;
	} else if (subject == LOG_OOM || (!subject && oom_log_is_detail(message))) {
		log->open_reports += !!strstr(message, " invoked oom-killer");
		look_further(log, LINES_IN_REPORT);
	} else if (subject == LOG_INTEL || subject == LOG_DEATH || subject == LOG_REFUSAL ||
		   subject == LOG_DAEMON || (subject == LOG_CRASH && strstr(message, "]: unhandled "))) {
		look_further(log, LINES_IN_DUMP);
	} else if (subject == LOG_CRASH && awaits_module(message)) {
		look_further(log, 1);
	}
}

static void replace_all(char *text, const char *old, char new)
{
	char *out = text = strstr(text, old);

	while (text && *text) {
		bool found = starts_with(text, old);

		*out++ = found ? new : *text;
		text += found ? strlen(old) : 1;
	}
	if (out)
		*out = '\0';
}

/* As copied from the source of a web page. */
static void unescape_html(char *text)
{
	if (!strchr(text, '&'))
		return;
	replace_all(text, "&lt;", '<');
	replace_all(text, "&gt;", '>');
	replace_all(text, "&quot;", '"');
	replace_all(text, "&#39;", '\'');
	replace_all(text, "&#x27;", '\'');
	replace_all(text, "&amp;", '&');
}

static void copy_clock(struct prefixed_line *line, const struct prefixed_line *from)
{
	line->clock_ns = from->clock_ns;
	line->line.place.wall_ns = from->line.place.wall_ns;
	set_text(line->line.place.stamp, "%s", from->line.place.stamp);
}

/* Gives `line` what it lacks of the prefix of `from`. */
static void inherit_prefix(struct prefixed_line *line, const struct prefixed_line *from)
{
	struct prefixed_line own = *line;

	*line = *from;
	line->line.message = own.line.message;
	line->line.exact = own.line.exact || (from->line.exact && !own.has_prefix);
	line->from_user = own.from_user;
	if (own.line.writer || own.from_user) {
		line->line.writer = own.line.writer;
		line->line.writer_pid = own.line.writer_pid;
	}
	line->uptime_ns = own.uptime_ns ?: from->uptime_ns;
	if (own.line.place.host[0])
		set_text(line->line.place.host, "%s", own.line.place.host);
	if (own.clock_ns || (own.uptime_ns && !from->clock_ns))
		copy_clock(line, &own);
}

static void hand_on_waiting(struct saved_log *log)
{
	if (!log->has_waiting)
		return;

	struct prefixed_line line = log->waiting;
	char *text = log->waiting_text;

	log->has_waiting = false;
	if (line.line.place.repeats && ends_with(text, "]"))
		text[strlen(text) - 1] = '\0';
	unescape_html(text);
	line.line.message = text;
	for (const char *second; !is_left_out(&line) && (second = crash_line_second(&line.line));) {
		char first_letter = *second;

		text[second - text] = '\0';
		log_order_add(&log->order, &line);
		text[second - text] = first_letter;
		log_prefix_split(second, &line);
		inherit_prefix(&line, &log->waiting);
	}
	if (!is_left_out(&line))
		log_order_add(&log->order, &line);
}

static bool ends_inside_module(const char *crash)
{
	const char *module = text_after(crash, " in ");

	return module && !strchr(module, ']');
}

/* No error code of a segfault is below 4. */
static bool crash_lacks_its_end(const char *crash)
{
	const char *code = text_after(crash, " error");

	if (ends_inside_module(crash) || ends_with(crash, " in"))
		return true;
	if (!code)
		return !starts_with(crash, "]: unhandled");
	return !code[0] || (code[0] == ' ' && code[1] >= '1' && code[1] < '4' && !code[2]);
}

static bool kill_lacks_its_end(const char *kill)
{
	if (starts_with(kill, "sending "))
		return !strstr(kill, " MiB");
	if (starts_with(kill, ": systemd-oomd"))
		return !strstr(kill, "process(es)");
	return is_like(kill, "Killed /*", "Marked /*") &&
	       !is_like(kill, "*reclaim activity*", "*more than *%*");
}

static bool lacks_its_end(const char *text, struct log_marker marker)
{
	if (marker.subject == LOG_NVIDIA)
		return strstr(text, "): 31,") && !strstr(text, "ACCESS_TYPE_") && !strstr(text, "engmask");
	if (marker.subject == LOG_CRASH)
		return crash_lacks_its_end(marker.at);
	return marker.subject == LOG_OOM && !text_after(text_after(text, "file-rss:"), "kB") &&
	       !strstr(text, "sacrifice child");
}

/* A terminal wraps anywhere, and in none of these lines do two bare numbers follow each other. */
static bool splits_a_number(const char *text, const char *next)
{
	const char *end = text + strlen(text), *start = end, *after = next + strspn(next, HEX_DIGITS);

	while (start > text && isxdigit((unsigned char)start[-1]))
		start--;
	if (start == end || start == text || after == next)
		return false;
	return (!isalpha((unsigned char)start[-1]) || start[-1] == 'x') &&
	       (!isalpha((unsigned char)*after) || starts_with(after, "kB"));
}

/* "journalctl -b -0:" */
static bool is_heading(const char *text)
{
	return ends_with(text, ":") && !strpbrk(text, ",()=");
}

/* What goes between `text` and `next` if a mail program or a terminal has wrapped them apart, or NULL. */
static const char *wrap_seam(const char *text, bool has_prefix, const char *next)
{
	struct log_marker marker = log_marker_first(text);
	char seam[128];

	if (!text[0] || !next[0])
		return NULL;
	if (!marker.subject) {
		set_text(seam, "%s %.60s", text + subtract_capped(strlen(text), 60), next);
		return log_marker_first(seam).at ? " " : NULL;
	}
	if (marker.subject == LOG_DAEMON)
		return kill_lacks_its_end(marker.at) ? " " : NULL;
	if (marker.subject == LOG_INTEL)
		return NULL;
	if (marker.subject == LOG_OOM && !strstr(text, "Kill") && !strstr(text, "ut of memory:"))
		return NULL;
	if (marker.subject == LOG_CRASH && ends_inside_module(marker.at))
		return "";
	if (lacks_its_end(text, marker))
		return splits_a_number(text, next) ? "" : " ";
	if (strchr(",:@", text[strlen(text) - 1]))
		return " ";

	/* The prose around a quotation begins with a capital. */
	bool goes_on = islower((unsigned char)*next) || isdigit((unsigned char)*next) || *next == '(';

	return has_prefix && goes_on && !is_heading(next) ? " " : NULL;
}

/* What joins `line` to the one that waits, if it is the rest of that. */
static const char *seam_before(const struct saved_log *log, const struct prefixed_line *line, bool has_marker)
{
	const char *text = log->waiting_text, *message = line->line.message;

	/* The kernel prints a crash's module apart, and it can become a record of its own. */
	if (starts_with(message, "in ") && ends_with(message, "]") && !has_marker && !line->from_user &&
	    strcmp(line->line.place.host, log->waiting.line.place.host) == 0 && awaits_module(text))
		return " ";
	/* A kill's line has two markers, and can be wrapped between them. */
	if (line->has_prefix || (has_marker && !ends_with(text, "of memory:")))
		return NULL;
	return wrap_seam(text, log->waiting.has_prefix, message);
}

static void on_message(struct saved_log *log, struct prefixed_line *line, bool indented)
{
	const char *message = line->line.message;
	struct log_marker marker = log_marker_first(message);
	bool adjacent = log->has_waiting && log->waiting_line + 1 == log->line;
	const char *seam = adjacent ? seam_before(log, line, marker.at) : NULL;

	/* journalctl and dmesg indent a record's later lines, in place of their prefix. */
	if (adjacent && indented && !line->has_prefix && log->waiting.has_prefix &&
	    log_marker_first(log->waiting_text).subject == LOG_INTEL)
		seam = "\n";
	if (seam) {
		add_text(log->waiting_text, "%s%s", seam, message);
		log->waiting_line = log->line;
		return;
	}
	/* Wrapped right after its prefix. */
	if (adjacent && !log->waiting_text[0] && log->waiting.has_prefix && message[0] && !line->clock_ns &&
	    !line->line.place.host[0] && !(line->uptime_ns && log->waiting.uptime_ns))
		inherit_prefix(line, &log->waiting);
	hand_on_waiting(log);
	if (is_left_out(line)) {
		log->quoted_events += !!marker.at;
		return;
	}
	follow_reports(log, message, marker.subject);
	line->line.place.file = log->file.stream.name;
	line->line.place.line = log->waiting_line = log->line;
	log->waiting = *line;
	log->has_waiting = true;
	*(char *)mempcpy(log->waiting_text, message, strnlen(message, UNWRAPPED_CAP - 1)) = '\0';
	/* /dev/kmsg and rsyslog escape what is not printable, such as the newlines in a cgroup's statistics.
	 */
	if (line->escaped)
		unescape_hex(log->waiting_text);
	if (!marker.at || marker.subject == LOG_INTEL)
		replace_all(log->waiting_text, "#012", '\n');
	if (marker.subject == LOG_INTEL)
		replace_all(log->waiting_text, "#011", '\t');
}

/* A field holds one record of the kernel's, or else lines as some other tool printed them. */
static void on_field(struct saved_log *log, const struct prefixed_line *field)
{
	struct prefixed_line line = *field;

	if (field->line.exact) {
		if (!field->from_user)
			log_prefix_take_daemon(&line);
		on_message(log, &line, false);
		return;
	}
	for (char *rest = log->json.message, *text; (text = strsep(&rest, "\n"));) {
		log_prefix_split(text, &line);
		line.has_prefix = true;
		if (!line.line.place.host[0])
			set_text(line.line.place.host, "%s", field->line.place.host);
		if (!line.line.place.wall_ns && field->clock_ns)
			copy_clock(&line, field);
		on_message(log, &line, false);
	}
}

/* `text` is NULL at the end of what there is. */
static void on_line(struct saved_log *log, const char *text)
{
	struct prefixed_line line;
	enum log_json_result json = log_json_read(&log->json, text, &line);

	if (json == LOG_JSON_MESSAGE) {
		on_field(log, &line);
	} else if (text && json == LOG_JSON_NONE) {
		log_prefix_split(text, &line);
		on_message(log, &line, *text == ' ' || *text == '\t');
	}
	/* In JSON that is spread over lines, the fields around the message have no keyword. */
	if (text && json && text[strspn(text, " \t")] != '{')
		look_further(log, LINES_AFTER_FIELD);
}

static void take_line(struct saved_log *log, char *start, char *newline)
{
	while (newline > start && strchr(" \t\r`", newline[-1]))
		newline--;
	*newline = '\0';
	replace_all(start, NO_BREAK_SPACE, ' ');
	on_line(log, start);
}

static void read_block(struct saved_log *log, struct text_block block)
{
	const char *keyword = NULL;

	for (char *start = block.start, *newline; start < block.end; start = newline + 1) {
		newline = rawmemchr(start, '\n');
		log->lines++;
		if (++log->line > log->look_until_line) {
			if (!keyword || keyword < start)
				keyword = keywords_find(&log->keywords, start, block.end) ?: block.end;
			if (keyword > newline)
				continue;
		}
		take_line(log, start, newline);
	}
}

enum text_state saved_log_read(struct saved_log *log)
{
	struct text_block block;
	enum text_state state = text_file_next(&log->file, &block);

	if (state == TEXT_LINES) {
		read_block(log, block);
		return state;
	}
	if (state == TEXT_LONG_LINE) {
		log->lines++;
		log->line++;
		if (++log->long_lines <= LONG_LINES_TOLD)
			complain("%s: line %s is longer than %s and is left out; if it holds many records, "
				 "put each on "
				 "a line of its own",
				 log->file.stream.name, COUNT(log->line), BYTES(TEXT_LINE_LIMIT));
		return state;
	}
	on_line(log, NULL);
	hand_on_waiting(log);
	if (state == TEXT_END)
		log_order_end_file(&log->order);
	else
		log_order_flush(&log->order);
	return state;
}
