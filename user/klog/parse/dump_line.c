#include "user/klog/parse/dump_line.h"

#include "user/base/base.h"
#include "user/base/scan.h"

#define SYMBOL_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_."
#define USER_PRIVILEGE 3

bool dump_line_thread(const char *message, uint32_t *tid, char name[NAME_SIZE])
{
	const char *cursor = starts_with(message, "CPU: ") ? text_after(message, " PID: ") : message;
	uint64_t number;

	/* Before 3.10: "Pid: 30, comm: dockerd Not tainted". */
	if ((cursor == message && !scan_literal(&cursor, "Pid: ")) || !scan_decimal(&cursor, &number) ||
	    number > INT32_MAX || !(scan_literal(&cursor, " Comm: ") || scan_literal(&cursor, ", comm: ")))
		return false;

	const char *end = text_last(cursor, " Kdump: ") ?: text_last(cursor, " Not tainted") ?: text_last(cursor, " Tainted: ");

	*tid = number;
	text_clean(name, NAME_SIZE, cursor, end ? end - cursor : 0);
	return true;
}

/* x86's "RIP: 0033:0x7fb5098a9673" and "RSP: 002b:00007ffda6db9d68", with the address in "[<>]" before 4.10.
 */
static bool scan_segmented(const char *cursor, uint64_t *value)
{
	uint64_t segment;

	if (!scan_hex(&cursor, &segment) || (segment & USER_PRIVILEGE) != USER_PRIVILEGE ||
	    !scan_literal(&cursor, ":"))
		return false;
	(void)(scan_literal(&cursor, "0x") || scan_literal(&cursor, "[<"));
	return scan_hex(&cursor, value);
}

/* Arm's "pc : 0000007fbd4f2d2c". It is padded, so one of another width was cut. */
static bool scan_padded(const char *cursor, uint64_t *value)
{
	bool bracketed = scan_literal(&cursor, "[<");
	size_t digits = strspn(cursor, HEX_DIGITS);

	return (digits == 16 || (digits == 8 && cursor[8] == (bracketed ? '>' : ' '))) &&
	       scan_hex(&cursor, value) && *value <= INT64_MAX;
}

bool dump_line_ip(const char *message, uint64_t *ip)
{
	if (scan_literal(&message, "RIP: ") || scan_literal(&message, "EIP: "))
		return scan_segmented(message, ip);
	return scan_literal(&message, "pc : ") && scan_padded(message, ip);
}

bool dump_line_sp(const char *message, uint64_t *sp)
{
	if (scan_literal(&message, "RSP: "))
		return scan_segmented(message, sp);
	return scan_literal(&message, "sp : ") && scan_padded(message, sp);
}

bool dump_line_frame(const char *message, char *function, size_t size)
{
	/* 32-bit Arm: "(callee) from [<c0320340>] (caller+0x1b0/0x294)". */
	const char *name = text_after(text_after(message, ") from "), "(") ?: message + strspn(message, " ");
	const char *cursor = name + strspn(name, SYMBOL_LETTERS);

	if (cursor == name || !scan_literal(&cursor, "+0x"))
		return false;
	cursor += strspn(cursor, HEX_DIGITS "/x");
	text_format(function, size, "%.*s", (int)strcspn(name, ".+"), name);
	if (scan_literal(&cursor, " ["))
		text_append(function, size, " [%.*s]", (int)strspn(cursor, SYMBOL_LETTERS), cursor);
	return true;
}
