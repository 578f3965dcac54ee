/* Text by the columns that it takes on a terminal. What the locale cannot show becomes \xNN. */
#pragma once

#include <stddef.h>

unsigned text_width(const char *text);

/* Appends at most `width` columns of it, the last a "+" if it was cut. Returns how many. */
unsigned text_append_fitted(char *buffer, size_t size, const char *text, unsigned width);
