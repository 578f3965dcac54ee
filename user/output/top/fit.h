/* Text that fits a terminal's columns. What the locale cannot show becomes \xNN. */
#pragma once

#include "user/base/base.h"

unsigned text_width(const char *text);

/* Appends at most `width` columns of it, the last a "+" if it was cut. Returns how many. */
unsigned text_append_fitted(char *buffer, size_t size, const char *text, unsigned width);

/* Figures of at most five characters. */
struct figure brief_bytes(uint64_t bytes); /* 3.97G, in powers of 1,024 */
struct figure brief_count(uint64_t count); /* 65530, 262k */
struct figure brief_duration(uint64_t nanoseconds); /* 45s, 12m, 3h, 9d */
