/* What a terminal is like at this moment. */
#pragma once

#include <stdbool.h>

struct terminal_size {
	unsigned width;
	unsigned height;
};

/* 80 by 24 where it does not say, as on a serial line. */
struct terminal_size terminal_size(int fd);

/* Whether memtrace is the foreground job there. */
bool terminal_is_ours(int fd);

/* Whether TERM is set, and to more than a printer. */
bool terminal_can_erase(void);
