#include "user/base/date.h"

#include <ctype.h>
#include <time.h>

#include "user/base/scan.h"

/* As struct tm counts them. Nanoseconds since 1970 fit between these. */
#define FIRST_YEAR 71
#define LAST_YEAR 299

struct figure date_figure(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / SECOND);
	struct figure figure = {""};
	struct tm parts;

	if (gmtime_r(&seconds, &parts) && strftime(figure.text, sizeof(figure.text), "%FT%T", &parts))
		add_text(figure.text, ".%06uZ", (unsigned)(wall_ns % SECOND / 1000));
	return figure;
}

static struct figure local_figure(uint64_t wall_ns, bool with_date)
{
	time_t seconds = (time_t)(wall_ns / SECOND);
	struct figure figure = {""};
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		(void)strftime(figure.text, sizeof(figure.text), with_date ? "%F %T" : "%T", &parts);
	return figure;
}

struct figure clock_figure(uint64_t wall_ns)
{
	return local_figure(wall_ns, false);
}

struct figure local_date_figure(uint64_t wall_ns)
{
	return local_figure(wall_ns, true);
}

uint64_t scan_fraction(const char **cursor)
{
	uint64_t nanoseconds = 0, weight = SECOND;

	if ((**cursor != '.' && **cursor != ',') || !isdigit((unsigned char)(*cursor)[1]))
		return 0;
	for ((*cursor)++; isdigit((unsigned char)**cursor); (*cursor)++)
		nanoseconds += (**cursor - '0') * (weight /= 10);
	return nanoseconds;
}

/* Returns what follows it, or NULL. Names such as CST and IST stand for several zones each. */
static const char *after_zone(const char *at, struct tm *zone)
{
	bool is_utc = scan_literal(&at, "Z") || scan_literal(&at, " UTC") || scan_literal(&at, " GMT");
	const char *sign = at + (!is_utc && *at == ' ');

	if (*sign == '+' || *sign == '-')
		return strptime(sign, "%z", zone);
	return is_utc && !isalpha((unsigned char)*at) ? at : NULL;
}

bool scan_iso_date(const char **cursor, struct iso_date *date)
{
	struct tm parts = {0}, zone = {0};
	const char *at = strptime(*cursor, "%F", &parts);

	/* Logs put a T, a space or an underscore between the two. */
	at = at && *at ? strptime(at + 1, "%T", &parts) : NULL;
	if (!at)
		return false;

	struct tm midnight = {.tm_year = parts.tm_year, .tm_mon = parts.tm_mon, .tm_mday = parts.tm_mday};
	bool real = timegm(&midnight) && midnight.tm_mon == parts.tm_mon && parts.tm_year >= FIRST_YEAR &&
		    parts.tm_year <= LAST_YEAR;

	*date = (struct iso_date){.order_ns = timegm(&parts) * SECOND + scan_fraction(&at)};
	*cursor = after_zone(at, &zone) ?: at;
	if (real && *cursor != at)
		date->order_ns = date->wall_ns = date->order_ns - zone.tm_gmtoff * SECOND;
	return true;
}

bool parse_date(const char *text, uint64_t *wall_ns)
{
	struct iso_date date = {0};

	*wall_ns = scan_iso_date(&text, &date) ? date.wall_ns : 0;
	return *wall_ns;
}
