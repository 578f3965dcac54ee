#include "user/cli/destination.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int destination_open(const struct options *options, struct sink *sink, struct output *output)
{
	int error = 0;

	if (options->output && strcmp(options->output, "-") != 0)
		error = sink_open(sink, options->output, options->append);
	else if (options->command && !options->output)
		sink_use(sink, STDERR_FILENO, "standard error");
	else
		sink_use(sink, STDOUT_FILENO, "standard output");
	if (!error)
		*output = options->json ? json_output(sink) : text_output(sink, options->verbose);
	return error;
}

int destination_close(struct sink *sink)
{
	sink_close(sink);
	/* A reader that has seen enough, like head, is no failure. */
	if (!sink->error || sink->error == EPIPE)
		return 0;
	return refuse(sink->error, "cannot write to %s: %s; make room there, or give -o another file",
		      sink->name, strerror(sink->error));
}
