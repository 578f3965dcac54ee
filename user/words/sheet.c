#include "user/words/sheet.h"

#include "user/base/date.h"
#include "user/model/space/calls.h"
#include "user/words/stacks.h"

#define SHOWN_SITES 3
#define SHOWN_SITE_PERCENT 5

void sheet_begin(struct sheet *sheet, uint64_t wall_ns, const char *format, ...)
{
	va_list args;

	sheet->count = 0;
	set_text(sheet->when, "%s", wall_ns ? clock_figure(wall_ns).text : "");
	va_start(args, format);
	text_format_list(sheet->headline, sizeof(sheet->headline), format, args);
	va_end(args);
}

void sheet_row(struct sheet *sheet, const char *label, const char *format, ...)
{
	struct row *row = &sheet->rows[sheet->count];
	va_list args;

	if (sheet->count == SHEET_ROWS)
		return;
	sheet->count++;
	row->label = label;
	row->is_prose = false;
	va_start(args, format);
	text_format_list(row->text, sizeof(row->text), format, args);
	va_end(args);
}

void sheet_prose(struct sheet *sheet, const char *label, const char *prose)
{
	if (!prose[0] || sheet->count == SHEET_ROWS)
		return;
	sheet_row(sheet, label, "%s", prose);
	sheet->rows[sheet->count - 1].is_prose = true;
}

const char *deed_label(enum deed deed)
{
	return NAME_AMONG(deed, "Mapped", "Protected", "Released", "Remapped");
}

void sheet_deed(struct sheet *sheet, const char *label, const struct past_call *deed)
{
	if (deed->before_trace)
		sheet_row(sheet, label, "before the trace began");
	if (deed->call != CALL_NONE)
		sheet_row(sheet, label, "%s earlier, by %s on thread %s (%u)   %s", DURATION(deed->age_ns),
			  call_name(deed->call), deed->thread, deed->tid,
			  backtrace_line(deed->stack, SIZE_MAX, false).text);
}

const char *holders_label(const struct sites *sites)
{
	return sites->resource == RESOURCE_RESIDENT   ? "Touched"
	       : sites->resource == RESOURCE_MAPPINGS ? "Made by"
						      : "Held by";
}

uint64_t used_at_death(const struct finding *failure, const struct finding *death)
{
	uint64_t used = failure->limit.used;

	return death && failure->kind == KIND_MAP_FAILED &&
			       (death->sites.resource == RESOURCE_ADDRESSES ||
				death->sites.resource == RESOURCE_DATA) &&
			       failure->cause != CAUSE_OVERCOMMIT &&
			       death->sites.total_bytes > used + used / 200
		       ? death->sites.total_bytes
		       : 0;
}

const char *mapped_file_title(const char *name)
{
	return is_like(name, "zero", "dev/zero") ? "/dev/zero"
	       : is_like(name, "SYSV*")		 ? "System V shared memory"
	       : is_like(name, "anon_hugepage")	 ? "huge pages"
						 : name;
}

struct figure site_calls_figure(const struct sites *sites, const struct site *site)
{
	if (!site->mappings || !site->stack || site->grew_heap || sites->resource == RESOURCE_MAPPINGS)
		return (struct figure){""};
	return figure_format(site->arenas ? " in %s arena%s" : " from %s call%s", COUNT(site->mappings),
			     plural(site->mappings));
}

void sheet_site(struct sheet *sheet, const char *label, const struct sites *sites, const struct site *site)
{
	char amount[256];

	set_text(amount, "%s", site->estimated ? "about " : "");
	if (sites->resource == RESOURCE_MAPPINGS)
		add_text(amount, "%s mapping%s", COUNT(site->mappings), plural(site->mappings));
	else
		add_text(amount, "%s%s", BYTES(site->bytes), site->grew_heap ? " of heap" : "");
	if (site->name[0] && !site->grew_heap)
		add_text(amount, " of %s", mapped_file_title(site->name));
	add_text(amount, "%s", site_calls_figure(sites, site).text);
	if (site->arenas)
		sheet_row(sheet, label, "%s   (reserved by malloc for threads, and unused)", amount);
	else if (site->stack)
		sheet_row(sheet, label, "%s   %s%s", amount,
			  site->grew_heap			 ? "grew the heap: "
			  : sites->resource == RESOURCE_RESIDENT ? "first touched by "
								 : "",
			  holder_line(site->stack, site->depth).text);
	else
		sheet_row(sheet, label, "%s   (%s)", amount,
			  site->before_trace ? "from before the trace began"
			  : site->listed     ? "not made by a traced call"
					     : "unattributed");
}

static bool rows_read_the_same(const struct site *a, const struct site *b)
{
	return a->stack && b->stack && a->grew_heap == b->grew_heap && a->arenas == b->arenas &&
	       strcmp(a->name, b->name) == 0 &&
	       strcmp(holder_line(a->stack, a->depth).text, holder_line(b->stack, b->depth).text) == 0;
}

static int by_amount(const void *left, const void *right, void *sites)
{
	uint64_t a = site_amount(sites, left), b = site_amount(sites, right);

	return (a < b) - (a > b);
}

bool sheet_sites(struct sheet *sheet, const struct sites *sites)
{
	struct site rows[MAX_SITES];
	size_t count = 0;
	bool has_named = false;

	for_each_site(site, sites) {
		struct site *row = rows;

		while (row < rows + count && !rows_read_the_same(row, site))
			row++;
		if (row < rows + count) {
			row->bytes = add_capped(row->bytes, site->bytes);
			row->mappings = add_capped(row->mappings, site->mappings);
			row->estimated |= site->estimated;
		} else if (count < MAX_SITES) {
			rows[count++] = *site;
		}
	}
	qsort_r(rows, count, sizeof(*rows), by_amount, (void *)sites);
	for (size_t i = 0; i < count && i < SHOWN_SITES; i++) {
		if (i && percent(site_amount(sites, &rows[i]), sites_total(sites)) < SHOWN_SITE_PERCENT)
			break;
		sheet_site(sheet, i ? "" : holders_label(sites), sites, &rows[i]);
		has_named |= rows[i].stack != NULL;
	}
	return has_named;
}
