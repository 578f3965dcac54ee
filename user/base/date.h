/* Dates and times of day. A "wall" time counts nanoseconds since 1970. */
#pragma once

#include "user/base/units.h"

struct figure date_figure(uint64_t wall_ns); /* 2024-08-05T03:54:13.000000Z */
struct figure clock_figure(uint64_t wall_ns); /* 12:04:31, in the local zone */
struct figure local_date_figure(uint64_t wall_ns); /* 2024-08-05 12:04:31, the same */

struct iso_date {
	uint64_t order_ns; /* the wall time, or without a zone the time as if it were UTC */
	uint64_t wall_ns; /* 0 unless it is a real day, with a zone that can mean only one thing */
};

/* Steps over an ISO 8601 date and time, with its fraction and its zone if it has them. */
bool scan_iso_date(const char **cursor, struct iso_date *date);

/* The same of a whole text, which must have a zone. */
bool parse_date(const char *text, uint64_t *wall_ns);

/* Steps over ".25" or ",25" if that comes next, and returns it in nanoseconds. */
uint64_t scan_fraction(const char **cursor);
