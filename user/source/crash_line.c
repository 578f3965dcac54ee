#include "user/source/crash_line.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/source/log_marker.h"

/* A number at the very end of a line that should go on may have been cut. */
static bool field_after(const char *text, const char *marker, uint64_t *number)
{
	const char *cursor = text_after(text, marker);

	return scan_hex(&cursor, number) && (*cursor == ' ' || *cursor == ',');
}

/* " in libc.so.6[7f00+1000]", and from 6.9 " in libc.so.6[2a00,7f00+1000]". A name can hold brackets. */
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

static bool parse_segfault(const char *text, struct crash_line *crash)
{
	crash->signal = SIGSEGV;
	crash->has_address = field_after(text, "at ", &crash->address);
	crash->has_ip = field_after(text, "ip ", &crash->ip);
	if (!field_after(text, "sp ", &crash->sp))
		crash->sp = 0;
	crash->has_error_code = hex_after(text, " error ", &crash->error_code);
	return starts_with(text, "at ");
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
	crash->has_address = field_after(text, ") at 0x", &crash->address);
	crash->signal = strstr(text, "alignment fault") ? SIGBUS : SIGSEGV;
	return strstr(text, " fault") &&
	       (field_after(text, "ESR 0x", &crash->syndrome) || hex_after(text, "esr 0x", &crash->syndrome));
}

bool crash_line_parse(const struct log_line *line, struct crash_line *crash)
{
	struct log_marker marker = log_marker_of(line);
	const char *text = marker.at, *digits = marker.at, *open;
	uint64_t tid;

	if (marker.subject != LOG_CRASH)
		return false;
	while (digits > line->message && isdigit((unsigned char)digits[-1]))
		digits--;
	open = digits - 1;
	if (digits == line->message || *open != '[' || !scan_decimal(&digits, &tid) || tid > INT32_MAX)
		return false;
	*crash = (struct crash_line){.place = line->place, .tid = tid};
	log_name_before(line, open, crash->thread);
	parse_module(text, crash);
	if (scan_literal(&text, "]: segfault "))
		return parse_segfault(text, crash);
	if (scan_literal(&text, "]: unhandled "))
		return parse_arm64(text, crash);
	return (scan_literal(&text, "] trap ") || scan_literal(&text, "] ")) && parse_trap(text, crash);
}
