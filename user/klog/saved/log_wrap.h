/* Tells the rest of a line that a mail program or a terminal has wrapped from a line of its own. */
#pragma once

#include <stdbool.h>

/* What goes between `text` and `next` to make them one line again, or NULL if they are two. */
const char *log_wrap_seam(const char *text, bool has_prefix, const char *next);

/* Whether `text` is a crash's line that could still go on to name a module. */
bool log_wrap_awaits_module(const char *text);
