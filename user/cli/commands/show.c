/* memtrace show: one stored incident in full. */
#include <signal.h>

#include "user/cli/commands/commands.h"
#include "user/cli/destination.h"
#include "user/cli/stored.h"
#include "user/output/text/text.h"

static void show(const struct incident *incident, const struct output *output, bool json)
{
	const struct finding *lead = incident_lead(incident);

	if (!json)
		text_incident_heading(output, lead, incident->findings_left_out);
	for (size_t i = 0; i < incident->finding_count; i++)
		output->finding(output, incident->findings[i], &(struct delivery){0});
	if (incident->summary)
		output->finding(output, incident->summary,
				&(struct delivery){.foretold = incident->gravity == GRAVITY_DEATH});
	if (!json)
		text_whole_stacks(output, lead);
}

static int run(const struct options *options)
{
	const char *id = begins_with_id(options->operands) ? options->operands[0] : NULL;
	char **files = options->operands + (id != NULL);
	cleanup(saved_trace_free) struct saved_trace *trace = NULL;
	struct selection selection;
	struct outputs outputs;
	struct sink sink;

	if (select_by_options(options, id, files, &selection))
		return EXIT_USAGE;

	int error = find_stored(options, files, &selection, &trace);

	if (!trace || destination_open(&(struct options){.json = options->json}, &sink, &outputs))
		return failure_status;
	(void)signal(SIGPIPE, SIG_IGN);
	show(trace->incidents[0], outputs.each, options->json);
	return destination_close(&sink, &outputs) || error ? failure_status : 0;
}

static const struct option_row rows[] = {
	SELECTION_OPTIONS,
	STORE_OPTION,
	OPTION("verbose", 'v', NULL, FLAG, verbose, "also consider those that have only notices"),
	JSON_OPTION,
	{0},
};

const struct command show_command = {
	.name = "show",
	.usage = "  memtrace show [ID] [FILE...]            one of them in full; by default the latest\n",
	.options = rows,
	.closing = "ID is one that memtrace list gives, or a pid.\n"
		   "\n"
		   "Examples:\n"
		   "  memtrace show --workload api.service\n"
		   "  memtrace show 611f99d3c56a9b0f-22 crash.jsonl\n",
	.run = run,
};
