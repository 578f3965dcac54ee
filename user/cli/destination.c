#include "user/cli/destination.h"

#include <unistd.h>

#include "user/output/json/json.h"
#include "user/output/metrics/metrics.h"
#include "user/output/text/text.h"

/* Every output. Each is on if the options wish for it. */
static output_opener *const openers[] = {text_open, json_open, textfile_open};
_Static_assert(ARRAY_SIZE(openers) <= MOST_OUTPUTS, "they can all be on at once");

const char *destination_file(const struct options *options)
{
	return options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
}

int destination_open(const struct options *options, struct sink *sink, struct outputs *outputs)
{
	struct output_wishes wishes = {sink, options->json, options->verbose, options->all || options->cgroup,
				       options->textfile};
	int error = 0;

	if (destination_file(options))
		error = sink_open(sink, options->output, options->append);
	else if (options->command && !options->output)
		sink_use(sink, STDERR_FILENO, "standard error");
	else
		sink_use(sink, STDOUT_FILENO, "standard output");
	outputs->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(openers) && !error; i++)
		outputs->count += openers[i](&wishes, &outputs->each[outputs->count]);
	return error;
}

int destination_close(struct sink *sink, const struct outputs *outputs)
{
	for_each_output(output, outputs, close)
		output->close(output);
	sink_close(sink);
	/* A reader that has seen enough, like head, is no failure. */
	if (!sink->error || sink->error == EPIPE)
		return 0;
	return refuse(sink->error, "cannot write to %s: %s; make room there, or give -o another file",
		      sink->name, strerror(sink->error));
}
