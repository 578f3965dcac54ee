#include "user/output/top/fit.h"

#include <wchar.h>

struct glyph {
	char text[MB_LEN_MAX + 1];
	unsigned width;
};

static struct glyph take_glyph(const char **text)
{
	struct glyph glyph = {.text = {**text}, .width = 1};
	wchar_t code;

	if (**text >= ' ' && **text <= '~') {
		++*text;
		return glyph;
	}

	size_t length = mbrtowc(&code, *text, strnlen(*text, MB_LEN_MAX), &(mbstate_t){0});

	if (length <= MB_LEN_MAX && wcwidth(code) >= 0) {
		memcpy(glyph.text, *text, length);
		glyph.width = wcwidth(code);
		*text += length;
	} else {
		set_text(glyph.text, "\\x%02x", (unsigned char)*(*text)++);
		glyph.width = strlen(glyph.text);
	}
	return glyph;
}

unsigned text_width(const char *text)
{
	unsigned width = 0;

	while (*text)
		width += take_glyph(&text).width;
	return width;
}

unsigned text_append_fitted(char *buffer, size_t size, const char *text, unsigned width)
{
	bool cut = text_width(text) > width;
	size_t used = strlen(buffer);
	unsigned taken = 0;

	if (!width)
		return 0;
	while (*text) {
		struct glyph glyph = take_glyph(&text);
		size_t length = strlen(glyph.text);

		if (taken + glyph.width > width - cut || used + length + cut >= size)
			break;
		memcpy(buffer + used, glyph.text, length + 1);
		used += length;
		taken += glyph.width;
	}
	if (cut)
		text_append(buffer, size, "+");
	return taken + cut;
}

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
