#include "user/output/text/page.h"

#include <stdarg.h>
#include <time.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/space/calls.h"
#include "user/model/stack/backtrace.h"

#define PROSE_WIDTH 86
#define SHOWN_SITES 3
#define SHOWN_SITE_PERCENT 5

struct figure clock_figure(uint64_t time_ns)
{
	time_t seconds = (time_t)(wall_ns(time_ns) / SECOND);
	struct figure figure = {""};
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		(void)strftime(figure.text, sizeof(figure.text), "%T", &parts);
	return figure;
}

static void add_coloured(struct page *page, const char *colour, const char *text)
{
	if (page->output->colour && colour)
		add_text(page->text, "\033[%sm%s\033[0m", colour, text);
	else
		add_text(page->text, "%s", text);
}

void page_headline(struct page *page, const char *when, const char *colour, const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	text_format_list(line, sizeof(line), format, args);
	va_end(args);
	add_text(page->text, "%s%s", when, when[0] ? " " : "");
	add_coloured(page, colour, line);
	add_text(page->text, "\n");
}

void page_row(struct page *page, const char *label, const char *format, ...)
{
	char line[1024], padded[16];
	va_list args;

	va_start(args, format);
	text_format_list(line, sizeof(line), format, args);
	va_end(args);
	set_text(padded, "  %-10s", label);
	add_coloured(page, label[0] ? COLOUR_BOLD : NULL, padded);
	add_text(page->text, "%s\n", line);
}

void page_prose(struct page *page, const char *label, const char *prose)
{
	for (; *prose; label = "") {
		size_t length = strlen(prose);

		if (length > PROSE_WIDTH) {
			const char *space = memrchr(prose, ' ', PROSE_WIDTH + 1);

			length = space ? (size_t)(space - prose) : strcspn(prose, " ");
		}
		page_row(page, label, "%.*s", (int)length, prose);
		prose += length;
		prose += strspn(prose, " ");
	}
}

void page_origin(struct page *page, const char *label, const struct origin *origin, uint64_t now_ns)
{
	char thread[NAME_SIZE];

	if (origin && origin->before_trace)
		page_row(page, label, "before the trace began");
	if (!origin || origin->call == CALL_NONE)
		return;
	text_clean(thread, sizeof(thread), origin->thread, sizeof(origin->thread));
	page_row(page, label, "%s earlier, by %s on thread %s (%u)   %s",
		 DURATION(subtract_capped(now_ns, origin->time_ns)), call_name(origin->call), thread,
		 origin->tid, backtrace_line(origin_stack(origin), STACK_MAX_DEPTH, false).text);
}

static void add_amount(char *row, size_t size, const struct site *site, bool by_mappings)
{
	text_append(row, size, "%s", site->estimated ? "about " : "");
	if (by_mappings)
		text_append(row, size, "%s mapping%s", COUNT(site->mappings), plural(site->mappings));
	else if (site->grew_heap)
		text_append(row, size, "%s of malloc heap", BYTES(site->bytes));
	else if (site->mappings)
		text_append(row, size, "%s in %s mapping%s", BYTES(site->bytes), COUNT(site->mappings),
			    plural(site->mappings));
	else
		text_append(row, size, "%s", BYTES(site->bytes));
	if (site->name[0] && !site->grew_heap)
		text_append(row, size, " of %s", site->name);
}

size_t page_sites(struct page *page, const char *label, const struct sites *sites, bool by_mappings)
{
	size_t i = 0;

	for (; i < sites->count && i < SHOWN_SITES; i++, label = "") {
		const struct site *site = &sites->site[i];
		unsigned share = by_mappings ? percent(site->mappings, sites->total_mappings)
					     : percent(site->bytes, sites->total_bytes);
		char amount[256] = "";

		if (i && share < SHOWN_SITE_PERCENT)
			break;
		add_amount(amount, sizeof(amount), site, by_mappings);
		if (site->stack)
			page_row(page, label, "%s   %s%s", amount, site->grew_heap ? "grew the heap: " : "",
				 backtrace_line(site->stack, site->depth, false).text);
		else
			page_row(page, label, "%s   (%s)", amount,
				 site->before_trace ? "from before the trace began"
				 : site->listed	    ? "not made by a traced call"
						    : "unattributed");
	}
	return i;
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
