/* The names of a JavaScript function and its script, from the pieces that the probe gathered. */
#include "user/base/scan.h"
#include "user/symbols/runtime/v8/parts.h"

#define MOST_UNITS 1024

struct units {
	uint16_t at[MOST_UNITS];
	size_t count;
};

static void join(const struct routine_part *part, struct units *text)
{
	uint16_t head;

	text->count = 0;
	for (size_t at = 0; part->bytes && at + sizeof(head) <= part->size;) {
		memcpy(&head, part->bytes + at, sizeof(head));
		at += sizeof(head);

		size_t width = head & V8_TWO_BYTE_PIECE ? 2 : 1, end = at + (head & ~V8_TWO_BYTE_PIECE);

		for (; at + width <= end && end <= part->size && text->count < MOST_UNITS; at += width)
			text->at[text->count++] =
				part->bytes[at] | (width == 2 ? part->bytes[at + 1] << 8 : 0);
		at = end;
	}
}

static void text_of_pieces(char *out, size_t size, const struct routine_part *part)
{
	struct units text;

	join(part, &text);
	text_of_part(out, size, &(struct routine_part){(const unsigned char *)text.at, 2 * text.count, 2});
}

/* An ES module's name is a URL, which may end in a query or a fragment. */
static void path_of_url(char *name, size_t size)
{
	const char *url = name;
	char path[MOST_UNITS];
	size_t length = 0;

	if (!scan_literal(&url, "file://") || *url != '/')
		return;
	for (; *url && !strchr("?#", *url) && length + 1 < sizeof(path); url++) {
		path[length++] = *url;
		if (*url == '%' && strspn(url + 1, HEX_DIGITS) >= 2) {
			path[length - 1] = (char)strtol((char[]){url[1], url[2], '\0'}, NULL, 16);
			url += 2;
		}
	}
	path[length] = '\0';
	text_clean(name, size, path, sizeof(path));
}

void v8_name(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
	     struct routine_name *name)
{
	text_of_pieces(name->function, sizeof(name->function), &routine[V8_NAME]);
	if (routine[V8_NAME].bytes && !name->function[0])
		set_text(name->function, "(anonymous)");
	text_of_pieces(name->file, sizeof(name->file), &source[V8_NAME]);
	path_of_url(name->file, sizeof(name->file));
	/* What eval() runs has no file. */
	name->line = name->file[0] && position <= INT32_MAX ? position : 0;
}
