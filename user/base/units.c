#include "user/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"

/* Three significant digits, without trailing zeroes. */
static struct figure rounded(double value, const char *unit)
{
	struct figure figure;

	if (value < 100)
		set_text(figure.text, "%.3g %s", value, unit);
	else
		set_text(figure.text, "%.0f %s", value, unit);
	return figure;
}

struct figure bytes_figure(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1023.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1024;
	return rounded(value, units[unit]);
}

struct figure count_figure(uint64_t count)
{
	struct figure figure;
	uint64_t group = 1;

	while (count / group >= 1000)
		group *= 1000;
	set_text(figure.text, "%" PRIu64, count / group);
	while (group > 1) {
		group /= 1000;
		add_text(figure.text, ",%03" PRIu64, count / group % 1000);
	}
	return figure;
}

struct figure duration_figure(uint64_t nanoseconds)
{
	uint64_t tenths_of_ms = (nanoseconds + MILLISECOND / 20) / (MILLISECOND / 10);
	double seconds = (double)nanoseconds / SECOND;

	if (!tenths_of_ms)
		return (struct figure){"under 0.1 ms"};
	if (seconds < 1)
		return rounded((double)tenths_of_ms / 10, "ms");
	if (seconds < 120)
		return rounded(seconds, "s");
	return seconds < 7200 ? rounded(seconds / 60, "min") : rounded(seconds / 3600, "h");
}

struct figure address_figure(uint64_t address)
{
	struct figure figure;

	set_text(figure.text, "0x%" PRIx64, address);
	return figure;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = {{"", 1}, {"s", 1}, {"ms", 0.001}, {"m", 60}, {"h", 3600}, {"d", 86400}};
	char *suffix;
	double value = strtod(text, &suffix);

	if (suffix == text || suffix != text + strspn(text, "0123456789."))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double seconds = value * units[i].seconds;

		if (strcmp(suffix, units[i].suffix) == 0 && seconds >= 0.001 && seconds < 1e9) {
			*nanoseconds = (uint64_t)(seconds * SECOND);
			return true;
		}
	}
	return false;
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || errno || value < least || value > most)
		return false;
	*number = value;
	return true;
}

bool parse_address(const char *text, uint64_t *address)
{
	return scan_literal(&text, "0x") && scan_hex(&text, address) && !*text;
}
