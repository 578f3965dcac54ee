/* The lines of a crash other than that of its fault: a fatal signal, failed RAM and the vsyscall page. */
#pragma once

#include "user/model/event/logged.h"

/* Some do not say whose death it is, and leave `tid` 0. */
bool death_line_parse(const struct log_line *line, struct crash_line *crash);
