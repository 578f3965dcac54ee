/* The line that the kernel logs when a fault or a trap ends a process, on x86 and arm64. */
#pragma once

#include "user/model/event/logged.h"

bool crash_line_parse(const struct log_line *line, struct crash_line *crash);

/* Reads the "name[12" that the line begins with, and that ends at `end`. */
bool crash_line_thread(const struct log_line *line, const char *end, struct crash_line *crash);

/* Two processors can print at once. Where a second crash begins in the same line, or NULL. */
const char *crash_line_second(const struct log_line *line);
