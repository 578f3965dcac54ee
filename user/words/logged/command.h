/* Commands that a reader may paste. */
#pragma once

#include <stddef.h>

void add_shell_word(char *out, size_t size, const char *word);
