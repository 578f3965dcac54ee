/* When and where the status line of -p is shown. */
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/cli/run.h"
#include "user/output/top/status_line.h"
#include "user/output/top/terminal.h"

#define REFRESH_INTERVAL SECOND

/* Or it would flicker between the lines of --events. */
#define REDRAW_INTERVAL (200 * MILLISECOND)

static struct {
	struct sink *terminal; /* the output itself, or `own` */
	struct sink own;
	struct standings standings;
	unsigned drawn_width;
	uint64_t drawn_ns;
} shown;

/* A pipe's or a socket's reader may write to the same terminal, and cannot erase the line first. */
static bool has_reader(const struct sink *sink)
{
	struct stat status;

	return fstat(sink->fd, &status) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

static bool start(const struct options *options, struct output *output)
{
	if (!terminal_can_erase() || has_reader(output->sink))
		return false;
	if (isatty(output->sink->fd))
		shown.terminal = options->json ? NULL : output->sink;
	else if (isatty(STDERR_FILENO))
		shown.terminal = &shown.own;
	if (!shown.terminal)
		return false;
	(void)setlocale(LC_CTYPE, "");
	return true;
}

static void hide(void)
{
	struct sink *terminal = shown.terminal;

	/* In the background, the line that the cursor is on is the shell's. */
	terminal->shows_status &= terminal_is_ours(terminal->fd);
	sink_erase_status(terminal);
	sink_flush(terminal);
}

static bool make_way(const char *complaint)
{
	hide();
	return false;
}

static bool step(struct engine *engine)
{
	struct sink *terminal = shown.terminal;
	uint64_t now = monotonic_ns();
	char line[STATUS_LINE_SIZE];

	if (terminal == &shown.own && !terminal->name) {
		sink_use(terminal, STDERR_FILENO, "standard error");
		sink_never_wait(terminal);
	}
	if (!terminal_is_ours(terminal->fd)) {
		terminal->shows_status = false;
		return true;
	}
	if (now < shown.drawn_ns + REDRAW_INTERVAL)
		return true;

	unsigned width = terminal_size(terminal->fd).width;

	if (now >= shown.standings.taken_ns + REFRESH_INTERVAL)
		shown.standings = engine_take_standings(engine);
	else if (terminal->shows_status && width == shown.drawn_width)
		return true;
	complaints_listen(make_way);
	/* Some terminals wrap as soon as the last column is written. */
	status_line(line, &shown.standings, width - 1);
	sink_show_status(terminal, line);
	shown.drawn_width = width;
	shown.drawn_ns = now;
	return true;
}

static void stop(struct engine *engine)
{
	complaints_listen(NULL);
	hide();
	/* A terminal that has been stopped with Ctrl-S must not keep memtrace from ending. */
	shown.own.error = EPIPE;
	sink_close(&shown.own);
}

const struct view status_view = {start, step, hide, stop};
