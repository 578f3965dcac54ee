#include "user/output/top/brief.h"

#include <inttypes.h>

#include "user/base/text.h"

static struct figure scaled(double value, double step, const char *units)
{
	struct figure figure;

	for (; value >= step && units[1]; units++)
		value /= step;
	set_text(figure.text, value < 100 ? "%.3g%c" : "%.0f%c", value, *units);
	return figure;
}

struct figure brief_bytes(uint64_t bytes)
{
	return scaled((double)bytes, 1024, "BKMGTPE");
}

struct figure brief_count(uint64_t count)
{
	struct figure figure;

	if (count >= 100000)
		return scaled((double)count / 1000, 1000, "kmgtpe");
	set_text(figure.text, "%" PRIu64, count);
	return figure;
}

struct figure brief_duration(uint64_t nanoseconds)
{
	static const struct {
		uint64_t seconds;
		char name;
	} units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
	uint64_t seconds = nanoseconds / SECOND;
	struct figure figure;
	size_t unit = 0;

	while (units[unit].seconds > 1 && seconds < 2 * units[unit].seconds)
		unit++;
	set_text(figure.text, "%" PRIu64 "%c", seconds / units[unit].seconds, units[unit].name);
	return figure;
}
