#include "user/base/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/text.h"

const char *text_after(const char *text, const char *marker)
{
	const char *found = text ? strstr(text, marker) : NULL;

	return found ? found + strlen(marker) : NULL;
}

const char *text_last(const char *text, const char *marker)
{
	const char *last = NULL;

	for (; text && (text = strstr(text, marker)); text++)
		last = text;
	return last;
}

bool scan_literal(const char **cursor, const char *literal)
{
	if (!*cursor || !starts_with(*cursor, literal))
		return false;
	*cursor += strlen(literal);
	return true;
}

static unsigned digit_value(char digit)
{
	if (isdigit((unsigned char)digit))
		return digit - '0';
	return isxdigit((unsigned char)digit) ? (digit | 0x20) - 'a' + 10 : 16;
}

/* strtoull would also take spaces, a sign and 0x. */
static bool scan_number(const char **cursor, unsigned base, uint64_t *number)
{
	const char *at = *cursor;
	uint64_t value = 0;

	if (!at || digit_value(*at) >= base)
		return false;
	for (; digit_value(*at) < base; at++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(*at), &value))
			return false;
	*cursor = at;
	*number = value;
	return true;
}

bool scan_decimal(const char **cursor, uint64_t *number)
{
	return scan_number(cursor, 10, number);
}

bool scan_hex(const char **cursor, uint64_t *number)
{
	return scan_number(cursor, 16, number);
}

void scan_spaces(const char **cursor)
{
	if (*cursor)
		*cursor += strspn(*cursor, " \t");
}

bool decimal_after(const char *text, const char *marker, uint64_t *number)
{
	const char *cursor = text_after(text, marker);

	scan_spaces(&cursor);
	return scan_decimal(&cursor, number);
}

bool hex_after(const char *text, const char *marker, uint64_t *number)
{
	const char *cursor = text_after(text, marker);

	scan_spaces(&cursor);
	return scan_hex(&cursor, number);
}

void copy_until(char *out, size_t size, const char *text, const char *stops)
{
	if (text)
		text_clean(out, size, text, strcspn(text, stops));
}

void unescape_hex(char *text)
{
	char *out = text;

	while (*text) {
		if (text[0] == '\\' && text[1] == 'x' && digit_value(text[2]) < 16 &&
		    digit_value(text[3]) < 16) {
			*out++ = (char)(digit_value(text[2]) << 4 | digit_value(text[3]));
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

uint64_t keyed_number(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}
