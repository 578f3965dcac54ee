#include "user/output/top/width.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "user/base/text.h"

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
