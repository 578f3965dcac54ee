/* Steps through untrusted text. Each function takes NULL for "not there", so that steps can be chained. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* What follows the first `marker`, or NULL. */
const char *text_after(const char *text, const char *marker);

/* Where the last `marker` begins, or NULL. */
const char *text_last(const char *text, const char *marker);

/* These step over what they are given, or a number, if it comes next. A number too large is none. */
bool scan_literal(const char **cursor, const char *literal);
bool scan_decimal(const char **cursor, uint64_t *number);
bool scan_hex(const char **cursor, uint64_t *number);
void scan_spaces(const char **cursor);

/* The number after the first `marker`, with or without spaces before it. */
bool decimal_after(const char *text, const char *marker, uint64_t *number);
bool hex_after(const char *text, const char *marker, uint64_t *number);

/* Copies clean text up to the first of `stops`. Nothing if `text` is NULL. */
void copy_until(char *out, size_t size, const char *text, const char *stops);

/* Turns each \xNN back into its byte, in place. */
void unescape_hex(char *text);

/* The number after `key`, which begins with the newline before its line; 0 if there is none. */
uint64_t keyed_number(const char *text, const char *key);
