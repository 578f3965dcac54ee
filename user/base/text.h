/* Bounded strings. Whatever does not fit is cut, never inside a UTF-8 character. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define printf_like(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

printf_like(3, 4) void text_format(char *buffer, size_t size, const char *format, ...);
printf_like(3, 4) void text_append(char *buffer, size_t size, const char *format, ...);
printf_like(3, 0) void text_format_list(char *buffer, size_t size, const char *format, va_list args);

#define set_text(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define add_text(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/*
 * Copies at most `most` bytes of untrusted text as one line of valid UTF-8. Control characters,
 * direction overrides and stray bytes become \xNN.
 */
void text_clean(char *buffer, size_t size, const char *untrusted, size_t most);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Whether it matches one of the shell patterns, in which a star also matches a slash. NULL matches none. */
bool matches_pattern(const char *text, const char *const *patterns);
#define is_like(text, ...) matches_pattern(text, (const char *const[]){__VA_ARGS__, NULL})

/* The last component of a path. */
const char *base_name(const char *path);

static inline const char *plural(unsigned long long count)
{
	return count == 1 ? "" : "s";
}
