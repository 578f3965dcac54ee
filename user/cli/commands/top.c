/* memtrace top: a trace whose view is a table, live on a terminal and printed once anywhere else. */
#include <locale.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/cli/commands/commands.h"
#include "user/cli/run.h"
#include "user/output/top/screen.h"

#define DEFAULT_INTERVAL (2 * SECOND)

/* A key that is held down must not keep the kernel sweeping. */
#define SHORTEST_REFRESH (100 * MILLISECOND)

/* Static, for the terminal to be given back even at an exit() for want of memory. */
static struct top {
	const struct options *options;
	struct table table;
	struct recent recent;
	bool colour;
	bool wants_screen;
	bool had_screen;
	bool has_screen;
	bool refresh_wished;
	bool all_have_exited;
} top;

static void write_line(struct sink *sink, const char *line)
{
	sink_write(sink, line, strlen(line));
	sink_write(sink, "\n", 1);
}

static void write_table(struct sink *sink)
{
	char line[TABLE_LINE_SIZE];

	table_sort(&top.table);
	table_fit(&top.table, ANY_WIDTH);
	table_headline(&top.table, line);
	write_line(sink, line);
	table_line(&top.table, NULL, line);
	write_line(sink, line);
	for (size_t i = 0; i < top.table.standings.count; i++) {
		table_line(&top.table, top.table.standings.rows[i], line);
		write_line(sink, line);
	}
	if (top.recent.count)
		write_line(sink, "\nRecent findings");
}

/* The findings outlast the screen. If top ends because its processes have, the last is told in full. */
static void write_end(const struct output *output, const struct trace_end *end)
{
	char line[TABLE_LINE_SIZE];

	if (!top.had_screen)
		write_table(output->sink);
	for (size_t i = top.recent.count; i--;) {
		const struct recent_item *item = &top.recent.items[i];

		recent_headline(item, line, sizeof(line));
		if (!i && top.all_have_exited)
			sink_write(output->sink, item->report, strlen(item->report));
		else
			write_line(output->sink, line);
	}
	if (top.had_screen && top.all_have_exited)
		write_line(output->sink, "memtrace: every traced process has ended");
	if (end->lost) {
		set_text(line, "memtrace: %s events were lost, so findings may be missing", COUNT(end->lost));
		write_line(output->sink, line);
	}
}

static bool start(const struct options *options, struct output *output)
{
	(void)setlocale(LC_CTYPE, "");
	top.options = options;
	top.table = (struct table){.warn_percent = options->warn_percent, .sorted_by = COLUMN_SHARE};
	top.colour = output->colour;
	top.wants_screen = screen_is_possible();
	*output = recent_output(output->sink, &top.recent);
	output->end = write_end;
	return true;
}

static bool list_complaint(const char *complaint)
{
	static bool busy; /* keeping it can run out of memory, which is a complaint too */

	if (busy)
		return false;
	busy = true;
	recent_add_complaint(&top.recent, complaint);
	busy = false;
	return isatty(STDERR_FILENO);
}

static void close_screen(void)
{
	complaints_listen(NULL);
	screen_close();
	top.has_screen = false;
}

static void close_screen_at_exit(void)
{
	bool was_open = top.has_screen;

	close_screen();
	if (was_open && top.recent.count && !top.recent.items[0].id[0])
		(void)fputs(top.recent.items[0].report, stderr);
}

static void open_screen(void)
{
	top.wants_screen = false;
	top.had_screen = top.has_screen = screen_open(&top.table, &top.recent, top.colour);
	if (!top.has_screen)
		return;
	complaints_listen(list_complaint);
	(void)atexit(close_screen_at_exit);
}

static bool is_older_than(uint64_t age_ns)
{
	return !top.table.standings.taken_ns || monotonic_ns() >= top.table.standings.taken_ns + age_ns;
}

static bool step_on_screen(struct engine *engine)
{
	enum wish wish = screen_read_keys();

	if (wish == WISH_QUIT)
		return false;
	top.refresh_wished |= wish == WISH_REFRESH;
	if (is_older_than(top.refresh_wished ? SHORTEST_REFRESH : top.options->interval_ns)) {
		top.table.standings = engine_take_standings(engine);
		top.refresh_wished = false;
	}
	screen_draw();
	return true;
}

/* The last sample is taken as the trace stops: after one interval, or at the end of --duration. */
static bool step_without_screen(struct engine *engine)
{
	if (!is_older_than(larger(top.options->interval_ns, 2 * SHORTEST_RATE)))
		return true;
	if (top.table.standings.taken_ns && !top.options->duration_ns)
		return false;
	top.table.standings = engine_take_standings(engine);
	return true;
}

static bool step(struct engine *engine)
{
	if (top.wants_screen)
		open_screen();
	return top.has_screen ? step_on_screen(engine) : step_without_screen(engine);
}

static void stop(struct engine *engine)
{
	top.all_have_exited = top.options->pid_count && !engine_live_processes(engine);
	close_screen();
	if (!top.had_screen)
		top.table.standings = engine_take_standings(engine);
}

static int run(const struct options *options)
{
	int status = trace_with_view(options, &(struct view){start, step, screen_hide, stop});

	recent_release(&top.recent);
	return status;
}

static int complete(struct options *options)
{
	if (options->operands[0])
		return usage_error("unexpected argument '%s'; top takes processes as -p 12,34",
				   options->operands[0]);
	options->all |= !options->pid_count && !options->cgroup;
	options->detail = DETAIL_AUTO;
	options->interval_ns = options->interval_ns ?: DEFAULT_INTERVAL;
	return !!options->pid_count + !!options->cgroup + options->all > 1
		       ? usage_error("more than one thing to watch: give top one of -p PID, --cgroup PATH or "
				     "--all")
		       : 0;
}

static const struct option_row rows[] = {
	OPTION("pid", 'p', "PID", PIDS, pids, "only these processes and their descendants"),
	OPTION("cgroup", 0, "PATH", WORD, cgroup, "only this container or service"),
	OPTION("all", 0, NULL, FLAG, all, "the whole machine (the default)"),
	OPTION("interval", 0, "TIME", TIME, interval_ns, "how often it redraws (default 2s)"),
	WARN_AT_OPTION,
	DURATION_OPTION,
	{0},
};

const struct command top_command = {
	.name = "top",
	.usage = "  memtrace top [-p PID | --cgroup PATH]   live table of the processes nearest to a limit\n",
	.options = rows,
	.closing = "Examples:\n"
		   "  sudo memtrace top --interval 5\n",
	.complete = complete,
	.run = run,
};
