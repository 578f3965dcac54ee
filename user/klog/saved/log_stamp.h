/* The dates and times that logs put before a line, in any language. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct log_stamp {
	const char *start;
	const char *end;
	uint64_t order_ns; /* good for the distance between two stamps of one form */
	uint64_t wall_ns; /* 0 unless it has a year and a zone that can mean only one thing */
};

/* The first "HH:MM:SS" that begins before `limit`, or NULL. */
const char *log_find_clock(const char *text, const char *limit);

/* Reads the date before that clock, back to `line` at most, and the year and zone after it. */
struct log_stamp log_stamp_around(const char *line, const char *clock);

/* Steps over seconds with a fraction, such as "12.000345". */
bool scan_seconds(const char **cursor, uint64_t *nanoseconds);
