/* What top draws. */
#include "user/base/text.h"
#include "user/output/top/screen_parts.h"
#include "user/output/top/width.h"

#define HEAD_LINES 2

static const char *const help[] = {
	"Keys of memtrace top; any key returns",
	"",
	"  q              quit",
	"  Space, Enter   refresh now",
	"  f              the recent findings in full",
	"  < >            move the sort column",
	"  R              reverse the order",
	"  P M N T        sort by nearness, memory, pid, time left",
	"  arrows, PgUp, PgDn, Home, End   scroll",
	"",
	"  LIMIT          the limit that the process is nearest to",
	"  USE% USED MAX  how much of it is in use",
	"  GROW/s         how fast that changes; blank until there are two samples",
	"  LEFT           time to the limit at that rate; - if it is not growing",
	"  RES            resident memory",
	"  MIN/s MAJ/s    minor and major page faults",
};

static void put_line(size_t y, attr_t look, const char *text)
{
	char fitted[4 * TABLE_LINE_SIZE] = "";

	if (y >= (size_t)LINES)
		return;
	(void)text_append_fitted(fitted, sizeof(fitted), text, COLS);
	(void)attrset(look);
	(void)mvaddstr((int)y, 0, fitted);
	(void)attrset(A_NORMAL);
}

static void put_bar(size_t y, const char *text)
{
	put_line(y, A_NORMAL, text);
	(void)mvchgat((int)y, 0, -1, A_REVERSE, 0, NULL);
}

static void draw_head(const struct display *screen)
{
	const struct table *table = screen->table;
	char line[TABLE_LINE_SIZE];

	table_headline(table, line);
	add_text(line, "; by %s%s", column_title(table->sorted_by), table->reversed ? ", reversed" : "");
	if (screen->first_row)
		add_text(line, ", from row %s", COUNT(screen->first_row + 1));
	if (text_width(line) + strlen("; h for help") <= (size_t)COLS)
		add_text(line, "; h for help");
	put_line(0, A_NORMAL, line);
	table_line(table, NULL, line);
	put_bar(1, line);
	if (table->widths[table->sorted_by])
		(void)mvchgat(1, (int)table_offset(table, table->sorted_by),
			      (int)table->widths[table->sorted_by], A_BOLD | A_UNDERLINE, 0, NULL);
}

/* With its title, a third of the window at most. */
static size_t findings_height(const struct display *screen)
{
	size_t most = LINES / 3;

	return most < 2 ? 0 : smaller(1 + larger(screen->recent->count, 1), most);
}

static void draw_findings(const struct display *screen, size_t height)
{
	const struct recent *recent = screen->recent;
	size_t top = LINES - height;
	char line[TABLE_LINE_SIZE];

	put_bar(top, recent->count ? "Recent findings; f shows them in full" : "Recent findings");
	if (!recent->count)
		put_line(top + 1, A_NORMAL, "none yet");
	for (size_t i = 0; i < recent->count && i + 1 < height; i++) {
		recent_headline(&recent->items[i], line, sizeof(line));
		put_line(top + 1 + i, screen->looks[recent->items[i].severity], line);
	}
}

static void draw_table(struct display *screen)
{
	struct table *table = screen->table;
	size_t count = table->standings.count, below = findings_height(screen);
	char line[TABLE_LINE_SIZE];

	screen->page_rows = subtract_capped(LINES, HEAD_LINES + below);
	screen->first_row = smaller(screen->first_row, subtract_capped(count, screen->page_rows));
	table_sort(table);
	table_fit(table, smaller(COLS, ANY_WIDTH));
	draw_head(screen);
	for (size_t i = 0; i < screen->page_rows && screen->first_row + i < count; i++) {
		const struct standing *row = table->standings.rows[screen->first_row + i];

		table_line(table, row, line);
		put_line(HEAD_LINES + i,
			 table_row_is_near(table, row) ? screen->looks[SEVERITY_WARNING] : A_NORMAL, line);
	}
	if (below)
		draw_findings(screen, below);
}

static void draw_help(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(help); i++)
		put_line(i, i ? A_NORMAL : A_BOLD, help[i]);
}

/* ncurses folds the long lines. Returns false at the bottom of the window. */
static bool put_report(const char *report, attr_t look)
{
	auto_free char *copy = must_strdup(report);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")); look = A_NORMAL) {
		char shown[4 * TABLE_LINE_SIZE] = "";
		unsigned width = text_append_fitted(shown, sizeof(shown), line, TABLE_LINE_SIZE);

		(void)attrset(look);
		if (addstr(shown) == ERR || ((!width || getcurx(stdscr)) && addch('\n') == ERR))
			return false;
	}
	return true;
}

static void draw_reports(const struct display *screen)
{
	const struct recent *recent = screen->recent;
	bool has_room = true;

	put_bar(0, "Recent findings, newest first; Up and Down scroll, any other key returns");
	if (!recent->count)
		put_line(1, A_NORMAL, "none yet");
	if (move(1, 0) == ERR)
		return;
	for (size_t i = screen->first_report; i < recent->count && has_room; i++)
		has_room = put_report(recent->items[i].report, screen->looks[recent->items[i].severity]);
	(void)attrset(A_NORMAL);
}

void screen_paint(struct display *screen)
{
	(void)erase();
	if (screen->leaf == LEAF_HELP)
		draw_help();
	else if (screen->leaf == LEAF_REPORTS)
		draw_reports(screen);
	else
		draw_table(screen);
}
