#include "user/base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"

struct figure figure_format(const char *format, ...)
{
	struct figure figure;
	va_list args;

	va_start(args, format);
	text_format_list(figure.text, sizeof(figure.text), format, args);
	va_end(args);
	return figure;
}

/* Three significant digits, without trailing zeroes. */
static struct figure rounded(double value, const char *unit)
{
	return figure_format(value < 100 ? "%.3g %s" : "%.0f %s", value, unit);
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
	return count < 1000 ? figure_format("%" PRIu64, count)
			    : figure_format("%s,%03" PRIu64, COUNT(count / 1000), count % 1000);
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
	return figure_format("0x%" PRIx64, address);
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
	uint64_t value;

	if (!scan_decimal(&text, &value) || *text || value < least || value > most)
		return false;
	*number = value;
	return true;
}

bool parse_address(const char *text, uint64_t *address)
{
	return scan_literal(&text, "0x") && scan_hex(&text, address) && !*text;
}
