#include "user/klog/parse/crash_line.h"

#include <ctype.h>
#include <signal.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/log_marker.h"

/* A number at the very end of a line that should go on may have been cut. */
static bool field_after(const char *text, const char *marker, uint64_t *number)
{
	const char *cursor = text_after(text, marker);

	return scan_hex(&cursor, number) && (*cursor == ' ' || *cursor == ',');
}

/* " in libc.so.6[7f00+1000]", and from 6.10 " in libc.so.6[2a00,7f00+1000]". A name can hold brackets. */
static void parse_module(const char *text, struct crash_line *crash)
{
	const char *name = text_after(text, " in ");

	for (const char *open = name; open && (open = strchr(open, '[')); open++) {
		const char *cursor = open + 1;
		uint64_t first, start, bytes;

		if (!scan_hex(&cursor, &first))
			continue;
		start = first;

		bool has_offset = scan_literal(&cursor, ",") && scan_hex(&cursor, &start);

		if (!scan_literal(&cursor, "+") || !scan_hex(&cursor, &bytes) || *cursor != ']')
			continue;
		text_clean(crash->module, sizeof(crash->module), name, open - name);
		crash->has_file_offset = has_offset;
		crash->file_offset = first;
		crash->mapping_start = start;
		crash->mapping_bytes = bytes;
	}
}

/* " ip 00401000". Old kernels pad "(null)" for zero, and the oldest say rip or eip. Gives its width, or 0. */
static size_t scan_register(const char **cursor, const char *name, uint64_t *value)
{
	const char *at = *cursor;

	if (!scan_literal(&at, " "))
		return 0;
	at += *at == 'r' || *at == 'e';
	if (!scan_literal(&at, name))
		return 0;
	*cursor = at;
	scan_spaces(&at);
	if (scan_literal(&at, "(null)"))
		*value = 0;
	else if (!scan_hex(&at, value))
		return 0;

	size_t width = at - *cursor;

	*cursor = at;
	return width;
}

/* A line can be cut or wrapped inside a number, so one counts only if the next field's name follows it. */
static bool parse_segfault(const char *text, struct crash_line *crash)
{
	const char *cursor = text;
	uint64_t address = 0, ip = 0, sp = 0, code;

	crash->signal = SIGSEGV;
	if (!scan_literal(&cursor, "at "))
		return false;
	crash->has_address = scan_hex(&cursor, &address) && scan_register(&cursor, "ip ", &ip);
	crash->address = crash->has_address ? address : 0;

	size_t width = crash->has_address ? scan_register(&cursor, "sp ", &sp) : 0;

	crash->has_ip = width;
	crash->ip = width ? ip : 0;
	if (width && starts_with(cursor, " error")) {
		crash->sp = sp;
		crash->of_32_bit_kernel = width == strlen("bfff0000");
	}
	/* The kernel logs only faults of user mode: a code without that bit has lost a digit. */
	if (hex_after(text, " error ", &code) && code & PAGE_FAULT_USER) {
		crash->has_error_code = true;
		crash->error_code = code;
	}
	return true;
}

static bool parse_trap(const char *text, struct crash_line *crash)
{
	static const struct {
		const char *name;
		int signal;
	} traps[] = {
		{"general protection", SIGSEGV},
		{"divide error", SIGFPE},
		{"invalid opcode", SIGILL},
		{"int3", SIGTRAP},
		{"stack segment", SIGBUS},
		{"alignment check", SIGBUS},
		{"segment not present", SIGBUS},
		{"overflow", SIGSEGV},
		{"bounds", SIGSEGV},
		{"invalid TSS", SIGSEGV},
		{"coprocessor segment overrun", SIGFPE},
		{"iret exception", SIGILL},
	};

	for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
		if (!starts_with(text, traps[i].name))
			continue;
		set_text(crash->trap, "%s", traps[i].name);
		crash->signal = traps[i].signal;
	}
	crash->has_ip = field_after(text, "ip:", &crash->ip);
	(void)field_after(text, "sp:", &crash->sp);
	crash->has_error_code = hex_after(text, " error:", &crash->error_code);
	return crash->signal;
}

/*
 * "exception: DABT (lower EL), ESR 0x92000046, level 2 translation fault in app[400000+1000]", and
 * before 4.17 "level 2 translation fault (11) at 0x00000000, esr 0x92000046".
 */
static bool parse_arm64(const char *text, struct crash_line *crash)
{
	const char *name = text_after(text_after(text, "ESR 0x"), ", ") ?: text;
	const char *end = strstr(name, name == text ? " (" : " in ") ?: name + strlen(name);
	uint64_t signal;

	if (!field_after(text, "ESR 0x", &crash->syndrome) && !hex_after(text, "esr 0x", &crash->syndrome))
		return false;
	crash->has_address = field_after(text, ") at 0x", &crash->address);
	text_clean(crash->trap, sizeof(crash->trap), name, end - name);

	bool bus_error = strstr(crash->trap, "alignment") || strstr(crash->trap, "external abort");
	/* Newer kernels put the program's name before the thread's. */
	const char *thread = text_after(crash->thread, ": ");

	if (thread)
		memmove(crash->thread, thread, strlen(thread) + 1);

	crash->signal = decimal_after(text, "fault (", &signal) && signal && signal < NSIG ? (int)signal
			: bus_error							   ? SIGBUS
											   : SIGSEGV;
	if (!bus_error && !strstr(crash->trap, " fault"))
		return false;
	if (ends_with(crash->trap, "translation fault") || ends_with(crash->trap, "permission fault") ||
	    ends_with(crash->trap, "access flag fault"))
		crash->trap[0] = '\0';
	return true;
}

/* The end of the last of a record's closing parts that comes before `limit`, or NULL. */
static const char *end_of_record(const char *text, const char *limit)
{
	static const char *const parts[][3] = {
		{" error", ": " DIGITS, ""}, {"+", HEX_DIGITS, "]"}, {", socket ", DIGITS, ")"}};
	const char *end = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		for (const char *at = end ?: text; (at = text_after(at, parts[i][0])) && at < limit;) {
			at += strspn(at, parts[i][1]);
			if (scan_literal(&at, parts[i][2]) && at <= limit) {
				end = at;
				break;
			}
		}
	}
	return end;
}

const char *crash_line_second(const struct log_line *line)
{
	struct log_marker first = log_marker_of(line), next = first;

	if (first.subject != LOG_CRASH)
		return NULL;
	do
		next = log_marker_first(next.at + 1);
	while (next.at && next.subject != LOG_CRASH);
	if (!next.at)
		return NULL;

	size_t length = next.at - first.at;

	return (const char *)memmem(first.at, length, "traps: ", strlen("traps: "))
		       ?: end_of_record(first.at, next.at) ?: memrchr(first.at, ' ', length);
}

bool crash_line_thread(const struct log_line *line, const char *end, struct crash_line *crash)
{
	const char *digits = end, *open;
	uint64_t tid;

	while (digits > line->message && isdigit((unsigned char)digits[-1]))
		digits--;
	open = digits - 1;
	if (digits == line->message || *open != '[' || !scan_decimal(&digits, &tid) || tid > INT32_MAX)
		return false;
	crash->tid = tid;
	log_name_before(line, open, crash->thread);
	return true;
}

bool crash_line_parse(const struct log_line *line, struct crash_line *crash)
{
	struct log_marker marker = log_marker_of(line);
	const char *text = marker.at;

	*crash = (struct crash_line){.place = line->place, .sources = CRASH_FAULT};
	if (marker.subject != LOG_CRASH || !crash_line_thread(line, text, crash))
		return false;
	parse_module(text, crash);
	if (scan_literal(&text, "]: segfault "))
		return parse_segfault(text, crash);
	if (scan_literal(&text, "]: unhandled "))
		return parse_arm64(text, crash);
	return (scan_literal(&text, "] trap ") || scan_literal(&text, "] ")) && parse_trap(text, crash);
}
