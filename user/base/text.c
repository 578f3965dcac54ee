#include "user/base/text.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void text_format_list(char *buffer, size_t size, const char *format, va_list args)
{
	int length = vsnprintf(buffer, size, format, args);

	if (length < 0 || (size_t)length < size)
		return;

	/* The cut may have split the last character, so one of several bytes goes altogether. */
	size_t end = size - 1;

	while (end && (buffer[end - 1] & 0xc0) == 0x80)
		end--;
	if (end && buffer[end - 1] & 0x80)
		buffer[end - 1] = '\0';
}

void text_format(char *buffer, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_format_list(buffer, size, format, args);
	va_end(args);
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list args;

	va_start(args, format);
	text_format_list(buffer + used, size - used, format, args);
	va_end(args);
}

static bool is_printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
			code == 0x200e || code == 0x200f || code == 0x61c;
	bool surrogate = code >= 0xd800 && code <= 0xdfff;

	return !control && !reorders && !surrogate && code <= 0x10ffff;
}

/* The length of the printable character that starts here, or 0. */
static size_t printable_length(const unsigned char *text, size_t left)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

	if (text[0] < 0x80)
		return is_printable(text[0]);

	size_t length = text[0] >= 0xf8	  ? 0
			: text[0] >= 0xf0 ? 4
			: text[0] >= 0xe0 ? 3
			: text[0] >= 0xc0 ? 2
					  : 0;
	uint32_t code = text[0] & (0x7f >> length);

	if (!length || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= least[length] && is_printable(code) ? length : 0;
}

void text_clean(char *buffer, size_t size, const char *untrusted, size_t most)
{
	const unsigned char *text = (const unsigned char *)untrusted;
	size_t left = strnlen(untrusted, most), used = 0;

	while (left) {
		size_t length = printable_length(text, left);
		size_t needed = length ?: strlen("\\xNN");

		if (used + needed >= size)
			break;
		if (length)
			memcpy(buffer + used, text, length);
		else
			(void)snprintf(buffer + used, size - used, "\\x%02x", text[0]);
		used += needed;
		text += length ?: 1;
		left -= length ?: 1;
	}
	buffer[used] = '\0';
}

bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool matches_pattern(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++)
		if ((**patterns == *text || strchr("*?[", **patterns)) &&
		    fnmatch(*patterns, text, FNM_NOESCAPE) == 0)
			return true;
	return false;
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
