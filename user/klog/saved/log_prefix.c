/*
 * A prefix is a sequence of parts, and each tool that the line went through has added its own. So the parts
 * are taken off one at a time, in any order. None may reach past the message's marker.
 */
#include "user/klog/saved/log_prefix.h"

#include <ctype.h>
#include <strings.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/log_marker.h"
#include "user/klog/saved/log_stamp.h"

#define KERNEL_PRIORITIES 8
#define LONGEST_BRACKET 64

/* In a line without a marker, how far in a prefix can reach. */
#define LONGEST_PREFIX 256

/* Seconds since 1970 have ten digits, and no uptime has. */
#define EARLIEST_UNIX_NS (1000000000 * SECOND)

#define HOST_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

/* The furthest that a clock can be from the start of its date. */
#define LONGEST_DATE 32

/* Where one begins with another, the longer comes first. */
static const char *const levels[] = {"emerg",	"alert", "crit",   "error", "err",
				     "warning", "warn",	 "notice", "info",  "debug"};

struct splitter {
	const char *at;
	const char *limit;
	struct prefixed_line *out;
	struct log_marker marker;
	bool has_kernel_tag;
	bool has_program_tag;
};

static bool advance(struct splitter *split, const char *to, bool exact)
{
	if (to > split->limit)
		return false;
	split->at = to + strspn(to, " \t");
	split->out->line.exact = exact;
	split->out->has_prefix = true;
	return true;
}

static void set_stamp(struct prefixed_line *out, const char *start, const char *end)
{
	text_clean(out->line.place.stamp, sizeof(out->line.place.stamp), start, end - start);
}

static void set_clock(struct prefixed_line *out, struct log_stamp stamp)
{
	/* Of two clocks, the later one is nearer to the kernel; but one with a zone is worth more. */
	if (out->line.place.wall_ns && !stamp.wall_ns)
		return;
	out->clock_ns = stamp.order_ns;
	out->line.place.wall_ns = stamp.wall_ns;
	set_stamp(out, stamp.start, stamp.end);
}

void log_prefix_set_date(const char *date, struct prefixed_line *out)
{
	const char *clock = log_find_clock(date, date + strlen(date));

	if (clock)
		set_clock(out, log_stamp_around(date, clock));
}

static void set_host(struct prefixed_line *out, const char *name)
{
	text_clean(out->line.place.host, sizeof(out->line.place.host), name, strspn(name, HOST_LETTERS));
}

/* "<6>" of dmesg -r, and "6,1234,5678901,-;" of /dev/kmsg. */
static bool take_priority(struct splitter *split)
{
	const char *at = split->at;
	uint64_t priority, sequence, microseconds;
	bool bracketed = scan_literal(&at, "<");

	if (!scan_decimal(&at, &priority))
		return false;
	if (bracketed) {
		if (!scan_literal(&at, ">") || !advance(split, at, false))
			return false;
	} else {
		if (!scan_literal(&at, ",") || !scan_decimal(&at, &sequence) || !scan_literal(&at, ",") ||
		    !scan_decimal(&at, &microseconds) || !advance(split, at + strcspn(at, ";") + 1, true))
			return false;
		split->out->uptime_ns = microseconds * 1000 + 1;
		split->out->escaped = true;
		split->limit = split->at;
		set_text(split->out->line.place.stamp, "[%llu.%06u]",
			 (unsigned long long)microseconds / 1000000, (unsigned)(microseconds % 1000000));
	}
	split->out->from_user |= priority >= KERNEL_PRIORITIES;
	return true;
}

/* "kern  :warn  : " of dmesg -x, and Talos's "kern: warning: ". */
static bool take_facility(struct splitter *split)
{
	const char *at = split->at + strspn(split->at, "abcdefghijklmnopqrstuvwxyz01234567");
	bool kernel = starts_with(split->at, "kern");

	scan_spaces(&at);
	if (!scan_literal(&at, ":"))
		return false;
	scan_spaces(&at);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (!scan_literal(&at, levels[i]))
			continue;
		scan_spaces(&at);
		if (!scan_literal(&at, ":") || !advance(split, at, false))
			return false;
		split->out->from_user |= !kernel;
		return true;
	}
	return false;
}

/* "[  12.345678]", "[Mon Aug  5 03:54:13 2024]", "[Dez26 08:58]", "[  +0,000007]" or a caller, "[ T1946]". */
static bool take_bracket(struct splitter *split)
{
	const char *open = split->at, *close = open + strcspn(open, "]"), *inside = open + 1;
	struct prefixed_line *out = split->out;
	uint64_t uptime_ns;

	if (*open != '[' || !*close || close - open > LONGEST_BRACKET || close >= split->limit)
		return false;
	scan_spaces(&inside);

	const char *clock = log_find_clock(inside, close), *digits = open + 1 + strspn(open + 1, " ");

	if (clock) {
		struct log_stamp stamp = log_stamp_around(inside, clock);

		stamp.start = inside;
		stamp.end = close;
		set_clock(out, stamp);
	} else if (scan_seconds(&inside, &uptime_ns)) {
		/* Amlogic's kernels add the processor: "@1". */
		if (inside != close && *inside != ' ' && *inside != '@')
			return false;
		out->uptime_ns = uptime_ns + 1;
		if (!out->clock_ns)
			set_text(out->line.place.stamp, "[%.*s]", (int)strspn(digits, DIGITS ".,"), digits);
	} else if (*inside == '+' || (*inside == '<' && inside + strcspn(inside, ".,") < close) ||
		   (close - inside > 5 && close[-3] == ':' && isdigit((unsigned char)close[-1]))) {
		if (!out->line.place.stamp[0])
			set_stamp(out, open, close + 1);
	} else if ((*inside != 'T' && *inside != 'C') || inside + 1 + strspn(inside + 1, DIGITS) != close) {
		return false;
	}
	return advance(split, close + 1 + (close[1] == ':'), true);
}

/* "ERR", "user.err" or "<kern.err>", which some syslogs put beside the host. */
static bool is_level(const char *word)
{
	word += *word == '<';
	(void)(scan_literal(&word, "kern.") || scan_literal(&word, "user.") ||
	       scan_literal(&word, "daemon."));

	size_t length = strspn(word, HOST_LETTERS);

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (length == strlen(levels[i]) && strncasecmp(word, levels[i], length) == 0)
			return true;
	return false;
}

/* "host kernel: ", with or without the host and a level. */
static bool take_kernel_tag(struct splitter *split)
{
	const char *at = split->at, *host = NULL;

	for (int words = 0; words < 3 && !split->has_kernel_tag && at < split->limit; words++) {
		if (scan_literal(&at, "kernel:") || scan_literal(&at, "kernel[0]:") ||
		    scan_literal(&at, "kernel - - -")) {
			if (host)
				set_host(split->out, host);
			return split->has_kernel_tag = advance(split, at, true);
		}

		bool level = is_level(at) || starts_with(at, "kern.");

		host = level ? host : at;
		at += strspn(at, level ? HOST_LETTERS "<>" : HOST_LETTERS);
		if (*at != ' ' && *at != '\t')
			return false;
		scan_spaces(&at);
	}
	return false;
}

/* "earlyoom[1233]:", "earlyoom:" or RFC 5424's "earlyoom 1233 - -". Returns what follows it, or NULL. */
static const char *scan_daemon_tag(const char *at, struct log_line *line)
{
	size_t length = strspn(at, HOST_LETTERS);
	enum log_writer writer = log_writer_named(at, length);
	uint64_t pid = 0;

	at += length;
	if (!writer)
		return NULL;
	if (scan_literal(&at, "[") ? !scan_decimal(&at, &pid) || !scan_literal(&at, "]:")
	    : scan_literal(&at, " ")
		    ? !(scan_decimal(&at, &pid) || scan_literal(&at, "-")) || !scan_literal(&at, " - -")
		    : !scan_literal(&at, ":"))
		return NULL;
	line->writer = writer;
	line->writer_pid = pid <= INT32_MAX ? pid : 0;
	return at;
}

/* A daemon's tag, with or without the host and a level. In the kernel's lines it would be a thread's name. */
static bool take_daemon_tag(struct splitter *split)
{
	const char *at = split->at, *host = NULL, *end;
	int most_words = split->has_kernel_tag ? 1 : split->out->has_prefix ? 3 : 2;

	if (split->has_program_tag || (split->marker.after_name && split->marker.subject != LOG_DAEMON))
		return false;
	for (int words = 0; words < most_words && at < split->limit; words++) {
		if ((end = scan_daemon_tag(at, &split->out->line))) {
			if (host)
				set_host(split->out, host);
			split->limit = end;
			return advance(split, end, true);
		}

		bool level = is_level(at);

		host = level ? host : at;
		at += strspn(at, level ? HOST_LETTERS "<>" : HOST_LETTERS);
		if (*at != ' ' && *at != '\t')
			return false;
		scan_spaces(&at);
	}
	return false;
}

void log_prefix_take_daemon(struct prefixed_line *out)
{
	const char *text = out->line.message;
	struct splitter split = {text, text + 1, out, log_marker_first(text), .has_kernel_tag = true};

	if (take_daemon_tag(&split))
		out->line.message = split.at;
}

/* "host [  12.345678] " after a clock, as from netconsole. */
static bool take_untagged_host(struct splitter *split)
{
	const char *host = split->at, *open = host + strspn(host, HOST_LETTERS), *inside = open;
	struct prefixed_line *out = split->out;
	uint64_t uptime_ns;

	if (!out->clock_ns || out->line.exact || out->line.place.host[0] || !scan_literal(&inside, " [") ||
	    is_level(host) || starts_with(host, "kernel "))
		return false;
	scan_spaces(&inside);
	if (!scan_seconds(&inside, &uptime_ns) || !advance(split, open, false))
		return false;
	set_host(out, host);
	return true;
}

/* rsyslog's "message repeated 5 times: [ ". */
static bool take_repeats(struct splitter *split)
{
	const char *at = split->at;
	uint64_t repeats;

	if (!scan_literal(&at, "message repeated ") || !scan_decimal(&at, &repeats) ||
	    !scan_literal(&at, " times: [") || !advance(split, at, split->out->line.exact))
		return false;
	split->out->line.place.repeats = smaller(repeats, UINT32_MAX);
	return true;
}

/* "host gpud[123]: " after a clock. Such a program can quote the kernel, or be made to. */
static bool take_program_tag(struct splitter *split)
{
	const char *tag = split->at + strspn(split->at, HOST_LETTERS);

	if (!split->out->clock_ns || split->out->line.exact || tag == split->at || !scan_literal(&tag, " "))
		return false;

	const char *end = tag + strcspn(tag, " ");

	if (end == tag || end[-1] != ':' || starts_with(tag, "traps:") ||
	    starts_with(tag, "nvidia-nvswitch") || !advance(split, end, true))
		return false;
	split->out->from_user = split->has_kernel_tag = split->has_program_tag = true;
	return true;
}

/* Without the numbers at its end: one of them may be a line's, in a line of context. */
static void set_source(struct prefixed_line *out, const char *name, const char *end)
{
	while (end > name && strchr(DIGITS "-", end[-1]))
		end--;
	for (; name < end; name++)
		out->source = hash_mix(out->source, (unsigned char)*name);
}

/* "file-" and "file-12-" of grep -A, -B and -C. A name can hold dashes, so a stamp must follow. */
static bool take_context_origin(struct splitter *split)
{
	const char *name = split->at, *end = name + strcspn(name, ": \t[<"),
		   *dash = memrchr(name, '-', end - name);

	if (split->out->has_prefix || !dash || end >= split->limit)
		return false;

	const char *clock = log_find_clock(dash, split->limit), *date = dash + 1;

	if (clock && clock < end + 2 && clock - name > (ptrdiff_t)strlen("0000-00-00T"))
		date = clock - strlen("0000-00-00T");
	else if (date == end && (*end == '[' || *end == '<'))
		date = end + strcspn(end, "]>") < split->limit ? end : NULL;
	else if (!clock || clock - date > LONGEST_DATE || *end != ' ' ||
		 (date < end && date + strspn(date, DIGITS) == end))
		date = NULL;
	if (!date || date[-1] != '-')
		return false;
	set_source(split->out, name, date);
	split->at = date + strspn(date, " ");
	return true;
}

/* "file:" and "file:12:" of grep, and "host: " of pdsh and clush. */
static bool take_origin(struct splitter *split)
{
	const char *name = split->at, *colon = name + strcspn(name, ": \t[<"),
		   *clock = log_find_clock(name, colon + 1);

	if (split->out->has_prefix || *colon != ':' || colon == name || colon + 1 > split->limit ||
	    (clock && clock < colon))
		return false;

	const char *rest = colon + 1 + strspn(colon + 1, " ");
	bool has_stamp = *rest == '[' || *rest == '<' || log_find_clock(rest, split->limit);
	bool like_a_file = name + strcspn(name, "./") < colon || name + strspn(name, DIGITS) == colon;
	bool surely_a_file = memmem(name, colon - name, ".log", 4) || memmem(name, colon - name, ".txt", 4) ||
			     *name == '/' || starts_with(name, "./");

	if (colon[1] == ' ' && name + strspn(name, DIGITS) != colon && !surely_a_file) {
		if (!has_stamp && !scan_daemon_tag(rest, &(struct log_line){0}) &&
		    (rest != split->limit || starts_with(rest, "potentially ") ||
		     starts_with(rest, "vmalloc: ") || starts_with(name, "traps") ||
		     starts_with(name, "nvidia-")))
			return false;
		set_host(split->out, name);
	} else if (has_stamp || (like_a_file && !starts_with(name, "kworker/")) || rest == split->limit) {
		set_source(split->out, name, colon);
	} else {
		return false;
	}
	split->at = rest;
	return true;
}

/* journalctl -o short-unix. */
static bool take_unix_time(struct splitter *split)
{
	const char *at = split->at;
	uint64_t unix_ns;

	if (!scan_seconds(&at, &unix_ns) || unix_ns < EARLIEST_UNIX_NS || *at != ' ')
		return false;
	set_clock(split->out, (struct log_stamp){split->at, at, unix_ns, unix_ns});
	return advance(split, at, false);
}

/* A date anywhere ahead, or else an uptime, with whatever of unknown form comes before it. */
static bool take_date(struct splitter *split)
{
	struct prefixed_line *out = split->out;
	const char *at, *clock;

	if (out->line.exact)
		return false;
	clock = log_find_clock(split->at, split->limit);
	for (at = split->at; (at += strcspn(at, "[")) < (clock ?: split->limit); at++) {
		struct splitter ahead = *split;

		ahead.at = at;
		if (take_bracket(&ahead))
			return advance(split, ahead.at, true);
	}
	if (!clock)
		return false;

	struct log_stamp stamp = log_stamp_around(split->at, clock);

	set_clock(out, stamp);
	/* journalctl -o short-full names a zone that cannot be trusted to be one. */
	at = stamp.end + (*stamp.end == ' ');

	size_t letters = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	const char *next = at + letters;

	if (!stamp.wall_ns && letters >= 3 && letters <= 5 && at[letters - 1] == 'T' &&
	    scan_literal(&next, " ") && !starts_with(next, "kernel"))
		set_stamp(out, stamp.start, stamp.end = at + letters);
	return advance(split, stamp.end + (*stamp.end == ':'), false);
}

/* kubectl's tables name the node in a column of its own. */
static void find_node(struct splitter *split)
{
	const char *node = text_after(split->at, " node/") ?: text_after(split->at, "kernel-monitor, ") ?: text_after(split->at, "kubelet, ");

	if (node && node < split->limit && !split->out->line.exact)
		set_host(split->out, node);
}

static const char *skip_quoting(const char *text)
{
	for (;;) {
		text += strspn(text, " \t>|`");
		if (!scan_literal(&text, "- ") && !scan_literal(&text, "* ") && !scan_literal(&text, "+ ") &&
		    !scan_literal(&text, "&gt;") && !scan_literal(&text, "\xef\xbb\xbf"))
			return text;
	}
}

void log_prefix_split(const char *text, struct prefixed_line *out)
{
	struct splitter split = {.at = skip_quoting(text), .out = out};

	*out = (struct prefixed_line){0};
	split.marker = log_marker_first(split.at);
	split.limit = split.marker.at ?: split.at + strnlen(split.at, LONGEST_PREFIX);
	while (split.at < split.limit &&
	       (take_priority(&split) || take_facility(&split) || take_bracket(&split) ||
		take_unix_time(&split) || take_kernel_tag(&split) || take_daemon_tag(&split) ||
		take_repeats(&split) || take_untagged_host(&split) || take_program_tag(&split) ||
		take_origin(&split) || take_context_origin(&split) || take_date(&split)))
		continue;
	find_node(&split);
	out->line.message = split.at;
	/* A record of /dev/kmsg ends the prefix, and a daemon can write there. */
	if (out->escaped)
		log_prefix_take_daemon(out);
}
