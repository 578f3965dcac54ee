/* memtrace list: the stored incidents, one line each. */
#include <signal.h>

#include "user/cli/commands/commands.h"
#include "user/cli/destination.h"
#include "user/cli/stored.h"
#include "user/output/text/text.h"

struct listing {
	struct selection selection;
	const struct output *output;
	bool json;
	uint64_t listed;
};

static void list_incident(struct incident *incident, void *context)
{
	struct listing *listing = context;
	const struct finding *finding = selected_finding(&listing->selection, incident);

	if (finding && listing->json)
		listing->output->finding(listing->output, finding, &(struct delivery){0});
	else if (finding)
		text_list_line(listing->output, finding, !listing->listed);
	listing->listed += finding != NULL;
	incident_free(incident);
}

static int run(const struct options *options)
{
	struct outputs outputs;
	struct sink sink;
	struct listing listing = {.output = outputs.each, .json = options->json};

	if (select_by_options(options, NULL, options->operands, &listing.selection))
		return EXIT_USAGE;
	(void)signal(SIGPIPE, SIG_IGN);
	if (destination_open(&(struct options){.json = options->json}, &sink, &outputs))
		return failure_status;

	int error = read_stored(options, options->operands, list_incident, &listing);

	if (!listing.listed && !error)
		complain("no incidents%s%s",
			 options->since || options->workload || options->kind ? " like that" : "",
			 options->verbose ? "" : "; -v would list notices too");
	return destination_close(&sink, &outputs) || error ? failure_status : 0;
}

static const struct option_row rows[] = {
	SELECTION_OPTIONS,
	STORE_OPTION,
	OPTION("verbose", 'v', NULL, FLAG, verbose, "also those that have only notices"),
	JSON_OPTION,
	{0},
};

const struct command list_command = {
	.name = "list",
	.usage = "  memtrace list [OPTIONS] [FILE...]       the service's incidents, or those of saved "
		 "--json output\n",
	.options = rows,
	.closing = "Examples:\n"
		   "  memtrace list --since 2h\n"
		   "  memtrace list --workload 'shop/*' --kind oom_kill\n",
	.run = run,
};
