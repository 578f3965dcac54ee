#include "user/output/top/brief.h"

#include <inttypes.h>

#include "user/base/text.h"

static struct figure scaled(double value, double step, const char *units)
{
	for (; value >= step && units[1]; units++)
		value /= step;
	return figure_format(value < 100 ? "%.3g%c" : "%.0f%c", value, *units);
}

struct figure brief_bytes(uint64_t bytes)
{
	return scaled((double)bytes, 1024, "BKMGTPE");
}

struct figure brief_count(uint64_t count)
{
	return count < 100000 ? figure_format("%" PRIu64, count)
			      : scaled((double)count / 1000, 1000, "kmgtpe");
}

struct figure brief_duration(uint64_t nanoseconds)
{
	static const struct {
		uint64_t seconds;
		char name;
	} units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
	uint64_t seconds = nanoseconds / SECOND;
	size_t unit = 0;

	while (units[unit].seconds > 1 && seconds < 2 * units[unit].seconds)
		unit++;
	return figure_format("%" PRIu64 "%c", seconds / units[unit].seconds, units[unit].name);
}
