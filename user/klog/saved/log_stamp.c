#include "user/klog/saved/log_stamp.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "user/base/scan.h"
#include "user/base/units.h"

#define DAY (24 * 3600 * SECOND)
#define DATE_WORDS 4

/* In `shape`, 0 stands for any digit. */
static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; text++, shape++)
		if (*shape == '0' ? !isdigit((unsigned char)*text) : *text != *shape)
			return false;
	return true;
}

static int two_digits(const char *text)
{
	return (text[0] - '0') * 10 + text[1] - '0';
}

const char *log_find_clock(const char *text, const char *limit)
{
	for (const char *at = text; at < limit; at++)
		if (has_shape(at, "00:00:00") && (at == text || !isdigit((unsigned char)at[-1])) &&
		    !isdigit((unsigned char)at[8]) && !has_shape(at + 2, ":00:00:00"))
			return at;
	return NULL;
}

static uint64_t scan_fraction(const char **cursor)
{
	uint64_t nanoseconds = 0, weight = SECOND;

	if (!has_shape(*cursor, ".0") && !has_shape(*cursor, ",0"))
		return 0;
	for ((*cursor)++; isdigit((unsigned char)**cursor); (*cursor)++)
		nanoseconds += (**cursor - '0') * (weight /= 10);
	return nanoseconds;
}

bool scan_seconds(const char **cursor, uint64_t *nanoseconds)
{
	const char *at = *cursor, *point;
	uint64_t seconds;

	if (!scan_decimal(&at, &seconds) || seconds >= UINT64_MAX / SECOND)
		return false;
	point = at;
	*nanoseconds = seconds * SECOND + scan_fraction(&at);
	if (at > point)
		*cursor = at;
	return at > point;
}

/* Names such as CST and IST stand for several zones each. */
static bool scan_zone(const char **cursor, int *minutes_east)
{
	const char *at = *cursor;

	*minutes_east = 0;
	if (!scan_literal(&at, "Z") && !scan_literal(&at, " UTC") && !scan_literal(&at, " GMT"))
		at += *at == ' ';
	else if (*at != '+' && *at != '-')
		return !isalpha((unsigned char)*at) && (*cursor = at);
	if ((*at != '+' && *at != '-') || !has_shape(at + 1, "00"))
		return false;

	const char *minutes = at + 3 + (at[3] == ':' && isdigit((unsigned char)at[4]));
	bool has_minutes = has_shape(minutes, "00");

	*minutes_east =
		(two_digits(at + 1) * 60 + (has_minutes ? two_digits(minutes) : 0)) * (*at == '-' ? -1 : 1);
	*cursor = has_minutes ? minutes + 2 : at + 3;
	return true;
}

static void read_iso_date(struct log_stamp *stamp, uint64_t of_day_ns)
{
	const char *text = stamp->start;
	struct tm date = {.tm_year = two_digits(text) * 100 + two_digits(text + 2) - 1900,
			  .tm_mon = two_digits(text + 5) - 1,
			  .tm_mday = two_digits(text + 8)};
	int day = date.tm_mday, month = date.tm_mon, minutes_east;
	time_t midnight = timegm(&date);
	bool real = date.tm_mday == day && date.tm_mon == month && of_day_ns < DAY + SECOND &&
		    date.tm_year > 70 && date.tm_year < 300;

	stamp->order_ns = midnight * SECOND + of_day_ns;
	if (scan_zone(&stamp->end, &minutes_east) && real)
		stamp->order_ns = stamp->wall_ns = stamp->order_ns - (int64_t)minutes_east * 60 * SECOND;
}

/* The words are not understood. The day of the month sets days in order, and the rest only sets months apart.
 */
static void read_other_date(struct log_stamp *stamp, const char *line, uint64_t of_day_ns)
{
	uint64_t day = 0, month = 0;

	for (int words = 0; words < DATE_WORDS; words++) {
		const char *end = stamp->start, *start;
		uint64_t number;

		while (end > line && end[-1] == ' ')
			end--;
		for (start = end; start > line && !strchr(" \t[>:;|\"", start[-1]);)
			start--;
		if (start == end)
			break;
		stamp->start = start;
		if (!day && end - start <= 3 && scan_decimal(&start, &number) && number <= 31)
			day = number;
		else if (!month)
			for (const char *letter = end - smaller(end - start, 4); letter < end; letter++)
				month = hash_mix(month, (unsigned char)*letter);
	}
	stamp->order_ns = (month % 5000 * 34 + day + 1) * DAY + of_day_ns;
	/* The year, as dmesg -T and date put it. */
	if (has_shape(stamp->end, " 0000") && strchr(" ]", stamp->end[5]))
		stamp->end += strlen(" 0000");
}

struct log_stamp log_stamp_around(const char *line, const char *clock)
{
	struct log_stamp stamp = {.start = clock, .end = clock + strlen("00:00:00")};
	uint64_t of_day_ns =
		((two_digits(clock) * 60 + two_digits(clock + 3)) * 60 + two_digits(clock + 6)) * SECOND;
	const size_t iso_length = strlen("0000-00-00T");

	of_day_ns += scan_fraction(&stamp.end);
	if ((size_t)(clock - line) >= iso_length && has_shape(clock - iso_length, "0000-00-00")) {
		stamp.start = clock - iso_length;
		read_iso_date(&stamp, of_day_ns);
	} else {
		read_other_date(&stamp, line, of_day_ns);
	}
	return stamp;
}
