/* The text of list and show, beside the reports themselves. */
#include "user/base/date.h"
#include "user/output/text/page.h"
#include "user/output/text/text.h"
#include "user/words/labels.h"

#define COLUMNS "%-19s  %-20s  %-26s  %-20s  %s\n"

void text_list_line(const struct output *output, const struct finding *finding, bool is_first)
{
	struct page page = {.output = output};
	char workload[WORKLOAD_LABEL_SIZE], what[160];

	workload_label(&finding->workload, workload);
	set_text(what, "%.64s/%.64s", fact_text(finding, "kind"), fact_text(finding, "cause"));
	if (is_first)
		add_text(page.text, COLUMNS, "TIME", "ID", "KIND", "WORKLOAD", "SUMMARY");
	add_text(page.text, COLUMNS,
		 finding->wall_ns	   ? local_date_figure(finding->wall_ns).text
		 : finding->place.stamp[0] ? finding->place.stamp
					   : "-",
		 finding->id[0] ? finding->id : "-", what, workload, finding->words.summary);
	page_write(&page);
}

void text_incident_heading(const struct output *output, const struct finding *lead,
			   uint64_t findings_left_out)
{
	struct page page = {.output = output};

	if (lead->kind == KIND_SUMMARY)
		return;
	set_text(page.text, "Incident %s: %.64s/%.64s", lead->id, fact_text(lead, "kind"),
		 fact_text(lead, "cause"));
	if (lead->wall_ns)
		add_text(page.text, ", %s", local_date_figure(lead->wall_ns).text);
	if (lead->process.exe)
		add_text(page.text, ", in %.760s", lead->process.exe);
	if (findings_left_out)
		add_text(page.text, "; %s of its lesser findings are left out", COUNT(findings_left_out));
	add_text(page.text, "\n%s\n\n", lead->words.summary);
	page_write(&page);
}

/* A frame at a time, as a page has no room for the deepest. */
static void write_stack(const struct output *output, const char *title, const struct stack *stack,
			size_t depth)
{
	struct page page = {.output = output};

	for (size_t i = 0; stack && i < stack->name_count && stack->names[i].frame < depth; i++) {
		const struct frame_name *name = &stack->names[i];

		page.text[0] = '\0';
		if (!i)
			add_text(page.text, "\n%s:\n", title);
		add_text(page.text, "  #%-2zu %s", i, frame_label(stack, i).text);
		if (name->file)
			add_text(page.text, " at %.1000s:%u", name->file, name->line);
		else if (name->function && name->module)
			add_text(page.text, " in %.1000s", name->module);
		add_text(page.text, "\n");
		page_write(&page);
	}
}

void text_whole_stacks(const struct output *output, const struct finding *finding)
{
	const struct sites *holders =
		finding->keepers.sites.count ? &finding->keepers.sites : &finding->sites;

	write_stack(output, "Where it happened", finding->stack, SIZE_MAX);
	if (holders->count && site_has_path(holders->site))
		write_stack(output, holders == &finding->sites ? "The biggest site" : "The biggest keeper",
			    holders->site->stack, holders->site->depth);
}
