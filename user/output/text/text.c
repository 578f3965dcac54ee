/* The text format: the start line, repeats and the closing summary. */
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/output/text/page.h"

static void write_start(const struct output *output, const struct trace_start *start)
{
	struct page page = {.output = output};

	page_headline(&page, clock_figure(monotonic_ns()).text, NULL, "memtrace: tracing %s at %s detail%s",
		      start->subject, detail_name(start->detail),
		      start->until_stopped ? "; Ctrl-C stops" : "");
	for (size_t i = 0; i < start->hook_count && output->verbose; i++)
		if (start->hooks[i].wanted && !start->hooks[i].attached)
			page_row(&page, "Without", "%s: %s", start->hooks[i].name, start->hooks[i].problem);
	page_write(&page);
}

static void write_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	struct page page = {.output = output};

	if (in_report || (finding_is_quiet(finding) && !output->verbose))
		return;
	page_headline(&page, clock_figure(monotonic_ns()).text, NULL, "%s times by now: %s",
		      COUNT(finding->count), finding->words.summary);
	page_write(&page);
}

/* A leak that began lately is small beside all that was there before the trace. */
static void add_holders(struct page *page, const struct sites *sites)
{
	size_t shown = page_sites(page, "Held by", sites, false), named = 0;

	while (named < sites->count && !sites->site[named].stack)
		named++;
	if (named >= shown && named < sites->count && sites->site[0].before_trace)
		(void)page_sites(page, "", &(struct sites){.site = &sites->site[named], .count = 1}, false);
}

static void write_process(const struct output *output, const struct process_summary *summary)
{
	const struct wire_totals *totals = &summary->totals;
	const __u64 *managed = totals->managed;
	struct page page = {.output = output};
	char ending[64] = "is still running";

	if (summary->ended && WIFSIGNALED(summary->status))
		set_text(ending, "ended by %s", signal_name(WTERMSIG(summary->status)).text);
	else if (summary->ended)
		set_text(ending, "exited with status %d", WEXITSTATUS(summary->status));
	page_headline(&page, clock_figure(summary->time_ns).text, NULL, "%s %s", LABEL(&summary->process),
		      ending);
	page_row(&page, "Peak", "%s mapped, %s resident, %s mappings", BYTES(totals->peak_virtual),
		 BYTES(totals->peak_resident), COUNT(totals->peak_mappings));
	if (managed[MANAGED_CPU_FAULT] || managed[MANAGED_GPU_FAULT] || managed[MANAGED_EVICTION])
		page_row(&page, "Managed", "%s faults by the CPU, %s by the GPU, %s evictions",
			 COUNT(managed[MANAGED_CPU_FAULT]), COUNT(managed[MANAGED_GPU_FAULT]),
			 COUNT(managed[MANAGED_EVICTION]));
	if (!summary->death_told) {
		page_row(&page, "Activity", "%s mapping call%s traced; %s page faults, %s of them major",
			 COUNT(totals->calls), plural(totals->calls),
			 COUNT(totals->minor_faults + totals->major_faults), COUNT(totals->major_faults));
		add_holders(&page, &summary->sites);
	}
	page_write(&page);
}

static void write_remark(const struct output *output, const char *remark)
{
	struct page page = {.output = output};

	page_headline(&page, clock_figure(monotonic_ns()).text, NULL, "memtrace: %s", remark);
	page_write(&page);
}

static void write_end(const struct output *output, const struct trace_end *end)
{
	uint64_t notices = end->findings[SEVERITY_NOTICE], warnings = end->findings[SEVERITY_WARNING];
	uint64_t criticals = end->findings[SEVERITY_CRITICAL];
	char line[400] = "no memory problem found";

	if (criticals || warnings)
		set_text(line, "%s critical finding%s and %s warning%s", COUNT(criticals), plural(criticals),
			 COUNT(warnings), plural(warnings));
	else if (notices)
		set_text(line, "nothing above a notice");
	add_text(line, " in %s process%s; %s events, %s lost", COUNT(end->processes),
		 end->processes == 1 ? "" : "es", COUNT(end->events), end->lost ? COUNT(end->lost) : "none");
	if (notices && !output->verbose)
		add_text(line, "; -v shows %s notice%s (%s%s)", COUNT(notices), plural(notices),
			 notices > 1 ? "the last: " : "", end->notice_cause);
	write_remark(output, line);
}

struct output text_output(struct sink *sink, bool verbose)
{
	return (struct output){
		.sink = sink,
		.verbose = verbose,
		.colour = sink_wants_colour(sink),
		.to_journal = sink_is_journal(sink),
		.shows_notices = verbose,
		.start = write_start,
		.finding = text_finding,
		.repeat = write_repeat,
		.call = text_call,
		.process = write_process,
		.remark = write_remark,
		.end = write_end,
		.tally = text_tally,
	};
}
