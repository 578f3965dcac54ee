#include "user/klog/saved/log_stamp.h"

#include <ctype.h>
#include <string.h>

#include "user/base/date.h"
#include "user/base/scan.h"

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
	const char *day = clock - smaller((size_t)(clock - line), strlen("0000-00-00T")), *end = day;
	struct iso_date date;

	if (has_shape(day, "0000-00-00") && scan_iso_date(&end, &date))
		return (struct log_stamp){day, end, date.order_ns, date.wall_ns};

	struct log_stamp stamp = {.start = clock, .end = clock + strlen("00:00:00")};
	uint64_t seconds = (two_digits(clock) * 60 + two_digits(clock + 3)) * 60 + two_digits(clock + 6);

	read_other_date(&stamp, line, seconds * SECOND + scan_fraction(&stamp.end));
	return stamp;
}
