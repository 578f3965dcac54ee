#include "user/output/top/recent.h"

#include "user/base/clock.h"
#include "user/base/date.h"
#include "user/output/text/page.h"
#include "user/words/words.h"

static struct recent_item *add(struct recent *recent, enum severity severity, const char *report)
{
	if (recent->count == RECENT_CAP)
		free(recent->items[--recent->count].report);
	memmove(recent->items + 1, recent->items, recent->count++ * sizeof(*recent->items));
	recent->items[0] =
		(struct recent_item){.severity = severity, .count = 1, .report = must_strdup(report)};
	recent->changes++;
	return recent->items;
}

static void keep_finding(const struct output *output, const struct finding *finding,
			 const struct delivery *delivery)
{
	struct page page = {.output = output};
	struct sheet sheet;

	if (finding->kind == KIND_SUMMARY)
		return;
	finding_sheet(&sheet, finding, delivery->foretold ? LENGTH_FORETOLD : LENGTH_FULL);
	page_add(&page, &sheet, finding->severity);

	struct recent_item *item = add(output->context, finding->severity, page.text);

	set_text(item->id, "%s", finding->id);
	item->count = finding->count;
}

static void count_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	struct recent *recent = output->context;

	for (size_t i = 0; i < recent->count; i++)
		if (recent->items[i].id[0] && strcmp(recent->items[i].id, finding->id) == 0)
			recent->items[i].count = finding->count;
	recent->changes++;
}

/* Or it would become a complaint. */
static void skip_remark(const struct output *output, const char *remark)
{
}

struct output recent_output(struct sink *sink, struct recent *recent)
{
	return (struct output){
		.sink = sink,
		.context = recent,
		.shows_keepers = true,
		.finding = keep_finding,
		.repeat = count_repeat,
		.remark = skip_remark,
	};
}

void recent_add_complaint(struct recent *recent, const char *complaint)
{
	char report[2200];

	set_text(report, "%s memtrace: %s\n", clock_figure(wall_ns(monotonic_ns())).text, complaint);
	(void)add(recent, SEVERITY_NOTICE, report);
}

void recent_headline(const struct recent_item *item, char *line, size_t size)
{
	text_format(line, size, "%.*s", (int)strcspn(item->report, "\n"), item->report);
	if (item->count > 1)
		text_append(line, size, " (%s times)", COUNT(item->count));
}

void recent_release(struct recent *recent)
{
	while (recent->count)
		free(recent->items[--recent->count].report);
}
