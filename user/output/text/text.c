#include "user/output/text/text.h"

#include <syslog.h>

#include "user/output/text/journal.h"
#include "user/output/text/page.h"
#include "user/words/trace.h"
#include "user/words/words.h"

static void write_sheet(const struct output *output, const struct sheet *sheet)
{
	struct page page = {.output = output};

	page_add(&page, sheet, SEVERITY_NOTICE);
	page_write(&page);
}

static void write_start(const struct output *output, const struct trace_start *start)
{
	struct sheet sheet;

	start_sheet(&sheet, start, output->verbose);
	write_sheet(output, &sheet);
}

static enum length length_of(const struct finding *finding, bool foretold, bool verbose)
{
	bool follows = finding->cause == CAUSE_FOLLOW_ON && finding->caused_by;

	if (finding_is_from_log(finding))
		return (foretold || follows) && !verbose ? LENGTH_HEADLINE : LENGTH_FULL;
	return foretold ? LENGTH_FORETOLD : LENGTH_FULL;
}

static void write_finding(const struct output *output, const struct finding *finding,
			  const struct delivery *delivery)
{
	static const int priorities[] = {LOG_NOTICE, LOG_WARNING, LOG_ERR};
	struct page page = {.output = output,
			    .priority = finding->kind == KIND_SUMMARY ? 0 : priorities[finding->severity]};
	struct sheet sheet;

	finding_sheet(&sheet, finding, length_of(finding, delivery->foretold, output->verbose));
	page_add(&page, &sheet, finding->severity);
	if (!output->to_journal || !page.priority || !journal_send(finding, page.priority, page.text))
		page_write(&page);
}

static void write_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	struct sheet sheet;

	if (in_report)
		return;
	repeat_sheet(&sheet, finding);
	write_sheet(output, &sheet);
}

static void write_remark(const struct output *output, const char *remark)
{
	struct sheet sheet;

	remark_sheet(&sheet, remark);
	write_sheet(output, &sheet);
}

static void write_end(const struct output *output, const struct trace_end *end)
{
	struct sheet sheet;

	end_sheet(&sheet, end, output->verbose);
	write_sheet(output, &sheet);
}

int text_open(const struct output_wishes *wishes, struct output *output)
{
	*output = (struct output){
		.sink = wishes->sink,
		.verbose = wishes->verbose,
		.colour = sink_wants_colour(wishes->sink),
		.to_journal = sink_is_journal(wishes->sink),
		.shows_notices = wishes->verbose,
		.start = write_start,
		.finding = write_finding,
		.repeat = write_repeat,
		.call = text_call,
		.remark = write_remark,
		.end = write_end,
		.tally = text_tally,
	};
	return !wishes->json;
}
