#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/output/metrics/metrics.h"

/* In a storm of deaths, the next textfile brings the saved series up to date. */
#define SAVE_INTERVAL (200 * MILLISECOND)

#define CLOSING_PATIENCE (2 * SECOND)

/* A file that is replaced whole. */
struct kept_file {
	char path[PATH_MAX]; /* empty for none */
	mode_t mode;
	const char *cure;
	struct background_write write;
	char *next_text; /* which waits for the write before it */
	bool failing;
};

struct textfile {
	struct kept_file collected; /* by node_exporter */
	struct kept_file saved; /* the series that outlast a restart */
	bool is_monitor;
	bool begun;
	bool has_unsaved;
	uint64_t saved_ns;
	struct metrics metrics;
};

static void note_write(struct kept_file *file)
{
	int error = file->write.error;

	if (error && !file->failing)
		complain("cannot write %s: %s; %s", file->path, strerror(error), file->cure);
	else if (!error && file->failing)
		complain("%s is being written again", file->path);
	file->failing = error;
}

/* Starts the write that waits, if the one before it has ended within that time. */
static void advance(struct kept_file *file, uint64_t patience_ns)
{
	if (file->write.job && background_write_await(&file->write, patience_ns))
		note_write(file);
	if (file->write.job || !file->next_text)
		return;

	auto_free char *text = file->next_text;

	file->next_text = NULL;
	if (background_write_start(&file->write, &(struct write_order){WRITE_NEW_FILE, -1, file->path,
								       file->mode, text, strlen(text)}))
		note_write(file);
}

/* Without `vitals`, only the series that outlast a restart. */
static void replace(struct kept_file *file, const struct metrics *metrics, const struct vitals *vitals)
{
	free(file->next_text);

	FILE *stream = text_stream_open(&file->next_text);

	if (vitals)
		prometheus_print(stream, metrics, vitals);
	else
		prometheus_print_lasting(stream, metrics);
	text_stream_close(stream);
	advance(file, 0);
}

static void save(struct textfile *textfile)
{
	if (textfile->saved.path[0] &&
	    (textfile->has_unsaved || textfile->saved.failing || textfile->saved.next_text))
		replace(&textfile->saved, &textfile->metrics, NULL);
	textfile->has_unsaved = false;
}

static void count(const struct output *output, const struct finding *finding, uint64_t times,
		  uint64_t time_ns)
{
	struct textfile *textfile = output->context;

	textfile->has_unsaved |= metrics_count(&textfile->metrics, finding, times, time_ns);
	if (!textfile->has_unsaved || monotonic_ns() < textfile->saved_ns + SAVE_INTERVAL)
		return;
	save(textfile);
	textfile->saved_ns = monotonic_ns();
}

/* By now the state file has been locked. */
static void begin(struct textfile *textfile)
{
	textfile->begun = true;
	remove_drafts(textfile->collected.path);
	if (!textfile->saved.path[0])
		return;
	remove_drafts(textfile->saved.path);
	/* After an upgrade, only the textfile has them. */
	if (!metrics_restore(&textfile->metrics, textfile->saved.path))
		textfile->has_unsaved = metrics_restore(&textfile->metrics, textfile->collected.path);
}

static int write_vitals(const struct output *output, const struct vitals *vitals)
{
	struct textfile *textfile = output->context;

	if (!textfile->begun)
		begin(textfile);
	replace(&textfile->collected, &textfile->metrics, vitals);
	save(textfile);

	int error = textfile->collected.write.error;

	/* A monitor can start before node_exporter is installed, or on a full disk, and must not stay down
	 * for it. */
	return textfile->is_monitor && (error == ENOENT || error == ENOSPC || error == EDQUOT) ? 0 : -error;
}

static void finish(struct kept_file *file)
{
	advance(file, CLOSING_PATIENCE);
	if (!file->next_text)
		advance(file, CLOSING_PATIENCE);
	free(file->next_text);
}

static void close_textfile(const struct output *output)
{
	struct textfile *textfile = output->context;

	finish(&textfile->collected);
	finish(&textfile->saved);
	free(textfile->metrics.deaths.series);
	free(textfile);
}

int textfile_open(const struct output_wishes *wishes, struct output *output)
{
	if (!wishes->textfile)
		return 0;

	struct textfile *textfile = must_calloc(1, sizeof(*textfile));

	/* node_exporter runs as another user. */
	textfile->collected = (struct kept_file){
		.mode = 0644,
		.cure = "--textfile needs a regular file in a folder that exists and is writable"};
	textfile->saved = (struct kept_file){
		.mode = 0600,
		.cure = "until it can be written, a restart forgets the latest deaths and Xids"};
	set_text(textfile->collected.path, "%s", wishes->textfile);
	if (wishes->state)
		set_text(textfile->saved.path, "%s.metrics", wishes->state);
	textfile->is_monitor = wishes->is_monitor;
	*output = (struct output){
		.context = textfile, .count = count, .vitals = write_vitals, .close = close_textfile};
	return 1;
}
