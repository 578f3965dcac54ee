
#include <sys/stat.h>

#include "user/base/file.h"
#include "user/output/metrics/metrics.h"

struct textfile {
	const char *path;
	bool is_monitor;
	bool begun;
	bool failing;
	struct metrics metrics;
};

static void count(const struct output *output, const struct finding *finding, uint64_t times,
		  uint64_t time_ns)
{
	metrics_count(&((struct textfile *)output->context)->metrics, finding, times, time_ns);
}

static int replace(const struct textfile *textfile, const struct vitals *vitals)
{
	auto_free char *text = NULL;
	struct stat status;

	/* Renaming would replace a device, /dev/null for one. */
	if (stat(textfile->path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;

	FILE *stream = text_stream_open(&text);

	prometheus_print(stream, &textfile->metrics, vitals);
	text_stream_close(stream);
	/* node_exporter runs as another user. */
	return replace_file(textfile->path, 0644, text, strlen(text));
}

static int write_vitals(const struct output *output, const struct vitals *vitals)
{
	struct textfile *textfile = output->context;

	if (!textfile->begun)
		remove_drafts(textfile->path);
	textfile->begun = true;

	int error = replace(textfile, vitals);

	if (error && !textfile->failing)
		complain("cannot write %s: %s; --textfile needs a regular file in a folder that exists and "
			 "is writable",
			 textfile->path, strerror(-error));
	else if (!error && textfile->failing)
		complain("%s is being written again", textfile->path);
	textfile->failing = error;
	/* A monitor can start before node_exporter is installed, or on a full disk, and must not stay down
	 * for it. */
	return textfile->is_monitor && (error == -ENOENT || error == -ENOSPC || error == -EDQUOT) ? 0 : error;
}

static void close_textfile(const struct output *output)
{
	free(((struct textfile *)output->context)->metrics.deaths.series);
	free(output->context);
}

bool textfile_open(const struct output_wishes *wishes, struct output *output)
{
	if (!wishes->textfile)
		return false;

	struct textfile *textfile = must_calloc(1, sizeof(*textfile));

	textfile->path = wishes->textfile;
	textfile->is_monitor = wishes->is_monitor;
	*output = (struct output){
		.context = textfile, .count = count, .vitals = write_vitals, .close = close_textfile};
	return true;
}
