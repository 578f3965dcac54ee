#include "user/cli/status.h"

#include <errno.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/units.h"
#include "user/output/top/status_line.h"
#include "user/output/top/terminal.h"

#define REFRESH_INTERVAL SECOND

/* Or it would flicker between the lines of --events. */
#define REDRAW_INTERVAL (200 * MILLISECOND)

/* A pipe's or a socket's reader may write to the same terminal, and cannot erase the line first. */
static bool has_reader(const struct sink *sink)
{
	struct stat status;

	return fstat(sink->fd, &status) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

static bool start(struct view *view, struct output *output)
{
	struct status_view *status = (struct status_view *)view;

	if (!terminal_can_erase() || has_reader(output->sink))
		return false;
	if (isatty(output->sink->fd))
		status->terminal = status->json ? NULL : output->sink;
	else if (isatty(STDERR_FILENO))
		status->terminal = &status->own;
	if (!status->terminal)
		return false;
	(void)setlocale(LC_CTYPE, "");
	return true;
}

static void hide(struct view *view)
{
	struct sink *terminal = ((struct status_view *)view)->terminal;

	/* In the background, the line that the cursor is on is the shell's. */
	terminal->shows_status &= terminal_is_ours(terminal->fd);
	sink_erase_status(terminal);
	sink_flush(terminal);
}

static bool make_way(const char *complaint, void *view)
{
	hide(view);
	return false;
}

static bool step(struct view *view, struct engine *engine)
{
	struct status_view *status = (struct status_view *)view;
	struct sink *terminal = status->terminal;
	uint64_t now = monotonic_ns();
	char line[STATUS_LINE_SIZE];

	if (terminal == &status->own && !terminal->name) {
		sink_use(terminal, STDERR_FILENO, "standard error");
		sink_never_wait(terminal);
	}
	if (!terminal_is_ours(terminal->fd)) {
		terminal->shows_status = false;
		return true;
	}
	if (now < status->drawn_ns + REDRAW_INTERVAL)
		return true;

	unsigned width = terminal_size(terminal->fd).width;

	if (now >= status->standings.taken_ns + REFRESH_INTERVAL)
		status->standings = engine_take_standings(engine);
	else if (terminal->shows_status && width == status->drawn_width)
		return true;
	complaints_listen(make_way, view);
	/* Some terminals wrap as soon as the last column is written. */
	status_line(line, &status->standings, width - 1);
	sink_show_status(terminal, line);
	status->drawn_width = width;
	status->drawn_ns = now;
	return true;
}

static void stop(struct view *view, struct engine *engine)
{
	struct status_view *status = (struct status_view *)view;

	complaints_listen(NULL, NULL);
	hide(view);
	/* A terminal that has been stopped with Ctrl-S must not keep memtrace from ending. */
	status->own.error = EPIPE;
	sink_close(&status->own);
}

struct status_view status_view(const struct options *options)
{
	return (struct status_view){.view = {start, step, hide, stop}, .json = options->json};
}
