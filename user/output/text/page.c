#include "user/output/text/page.h"

#define PROSE_WIDTH 86

#define COLOUR_RED "1;31"
#define COLOUR_YELLOW "1;33"
#define COLOUR_BOLD "1"

static void add_coloured(struct page *page, const char *colour, const char *text)
{
	if (page->output->colour && colour)
		add_text(page->text, "\033[%sm%s\033[0m", colour, text);
	else
		add_text(page->text, "%s", text);
}

static void add_row(struct page *page, const struct row *row)
{
	for (const char *label = row->label, *text = row->text; *text; label = "") {
		size_t length = strlen(text);
		char padded[16];

		if (row->is_prose && length > PROSE_WIDTH) {
			const char *space = memrchr(text, ' ', PROSE_WIDTH + 1);

			length = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		set_text(padded, "  %-10s", label);
		add_coloured(page, label[0] ? COLOUR_BOLD : NULL, padded);
		add_text(page->text, "%.*s\n", (int)length, text);
		text += length;
		text += strspn(text, " ");
	}
}

void page_add(struct page *page, const struct sheet *sheet, enum severity severity)
{
	add_text(page->text, "%s%s", sheet->when, sheet->when[0] ? " " : "");
	add_coloured(page, NAME_AMONG(severity, NULL, COLOUR_YELLOW, COLOUR_RED), sheet->headline);
	add_text(page->text, "\n");
	for (size_t i = 0; i < sheet->count; i++)
		add_row(page, &sheet->rows[i]);
}

void page_write(struct page *page)
{
	char line[sizeof(page->text) + 8];

	if (!page->output->to_journal || !page->priority) {
		sink_write(page->output->sink, page->text, strlen(page->text));
		return;
	}
	for (char *rest = page->text, *text; (text = strsep(&rest, "\n")) && text[0];) {
		set_text(line, "<%d>%s\n", page->priority, text);
		sink_write(page->output->sink, line, strlen(line));
	}
}
