#include "user/cli/destination.h"

#include <unistd.h>

#include "user/output/json/json.h"
#include "user/output/metrics/metrics.h"
#include "user/output/store/store.h"
#include "user/output/text/text.h"

/* Every output. Each is on if the options wish for it. */
static output_opener *const openers[] = {text_open, json_open, textfile_open, store_open};
_Static_assert(ARRAY_SIZE(openers) <= MOST_OUTPUTS, "they can all be on at once");

const char *destination_file(const struct options *options)
{
	return options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
}

const char *destination_state(const struct options *options)
{
	static char in_store[PATH_MAX];

	if (options->state || !options->store || !(options->all || options->cgroup))
		return options->state;
	set_text(in_store, "%s/state", options->store);
	return in_store;
}

int destination_open(const struct options *options, struct sink *sink, struct outputs *outputs)
{
	struct output_wishes wishes = {sink,
				       options->json,
				       options->verbose,
				       options->all || options->cgroup,
				       options->textfile,
				       options->store,
				       destination_state(options)};
	int error = 0;

	if (destination_file(options))
		error = sink_open(sink, options->output, options->append);
	else if (options->command && !options->output)
		sink_use(sink, STDERR_FILENO, "standard error");
	else
		sink_use(sink, STDOUT_FILENO, "standard output");
	outputs->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(openers) && !error; i++) {
		int opened = openers[i](&wishes, &outputs->each[outputs->count]);

		if (opened < 0) {
			(void)destination_close(sink, outputs);
			return opened;
		}
		outputs->count += opened;
	}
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
	complain("cannot write to %s: %s; make room there, or give -o another file", sink->name,
		 strerror(sink->error));
	/* A trace that has begun does not fail for it, as that would hide its command's status. */
	return sink->perseveres ? 0 : -sink->error;
}
