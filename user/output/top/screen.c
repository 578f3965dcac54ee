#include "user/output/top/screen.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/output/top/fit.h"
#include "user/output/top/terminal.h"

/* Last, as their macros take common words. */
#define NCURSES_NOMACROS
#include <curses.h>
#include <term.h>

#define ESCAPE_WAIT_MS 50
#define MOST_KEYS_AT_ONCE 256
#define HEAD_LINES 2
#define CONTROL(letter) ((letter) - '@')

enum leaf {
	LEAF_TABLE,
	LEAF_HELP,
	LEAF_REPORTS,
};

static struct {
	SCREEN *curses;
	struct table *table;
	const struct recent *recent;
	attr_t looks[SEVERITY_COUNT];
	size_t first_row;
	size_t page_rows;
	enum leaf leaf;
	size_t first_report;
	bool stale;
	uint64_t drawn_standings_ns;
	uint64_t drawn_changes;
} screen;

/* 0 while no screen is open. A forked worker has a copy of ncurses, but no business with the terminal. */
static volatile pid_t drawing_pid;

/* Without job control, as under setsid, there is no background. */
static bool is_in_background(void)
{
	return tcgetpgrp(STDIN_FILENO) > 0 && !terminal_is_ours(STDIN_FILENO);
}

bool screen_is_possible(void)
{
	int problem;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || is_in_background() || !terminal_can_erase())
		return false;
	if (setupterm(NULL, STDOUT_FILENO, &problem) != OK) {
		complain("terminfo has no usable entry for TERM=%s, so top prints one table; set TERM=xterm, "
			 "or "
			 "install ncurses-base or ncurses-term",
			 getenv("TERM"));
		return false;
	}

	bool can_move = cursor_address;

	(void)del_curterm(cur_term);
	return can_move;
}

void screen_hide(void)
{
	if (getpid() == drawing_pid && !isendwin() && !is_in_background())
		(void)endwin();
}

/* endwin() is not safe in a handler, but ncurses's own do the same, and there is nothing left to lose. */
static void give_back_and_die(int number)
{
	screen_hide();
	(void)raise(number);
}

/* Those that end the trace in good order are blocked, and never get there. */
static void catch_deadly_signals(void)
{
	static const int deadly[] = {SIGABRT, SIGALRM, SIGBUS,	SIGFPE,	 SIGILL,
				     SIGSEGV, SIGSYS,  SIGTRAP, SIGUSR2, SIGXCPU};
	struct sigaction action = {.sa_handler = give_back_and_die, .sa_flags = SA_RESETHAND}, before;

	for (size_t i = 0; i < ARRAY_SIZE(deadly); i++)
		if (sigaction(deadly[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			(void)sigaction(deadly[i], &action, NULL);
}

static void choose_looks(bool colour)
{
	screen.looks[SEVERITY_WARNING] = screen.looks[SEVERITY_CRITICAL] = A_BOLD;
	if (!colour || !has_colors() || start_color() != OK || use_default_colors() != OK)
		return;
	(void)init_pair(SEVERITY_WARNING, COLOR_YELLOW, -1);
	(void)init_pair(SEVERITY_CRITICAL, COLOR_RED, -1);
	screen.looks[SEVERITY_WARNING] |= COLOR_PAIR(SEVERITY_WARNING);
	screen.looks[SEVERITY_CRITICAL] |= COLOR_PAIR(SEVERITY_CRITICAL);
}

bool screen_open(struct table *table, const struct recent *recent, bool colour)
{
	/* The caller blocks it and reads it. ncurses would discard a pending one at each update. */
	(void)signal(SIGTSTP, SIG_IGN);
	screen.curses = newterm(NULL, stdout, stdin);
	if (!screen.curses)
		return false;
	screen.table = table;
	screen.recent = recent;
	screen.stale = true;
	drawing_pid = getpid();
	catch_deadly_signals();
	(void)cbreak();
	(void)noecho();
	(void)nodelay(stdscr, true);
	(void)keypad(stdscr, true);
	(void)set_escdelay(ESCAPE_WAIT_MS);
	(void)typeahead(-1);
	(void)curs_set(0);
	choose_looks(colour);
	return true;
}

static void sort_by(int column)
{
	if (column < 0 || column >= COLUMN_COUNT)
		return;
	screen.table->sorted_by = column;
	screen.first_row = 0;
}

static void sort_by_neighbour(int step)
{
	int column = (int)screen.table->sorted_by + step;

	while (!table_has_column(screen.table, column))
		column += step;
	sort_by(column);
}

/* Drawing stops it at the last page. */
static void scroll_by_key(int key)
{
	struct table *table = screen.table;
	size_t distance = key == KEY_UP || key == KEY_DOWN	 ? 1
			  : key == KEY_PPAGE || key == KEY_NPAGE ? screen.page_rows
								 : table->standings.count;

	if (key == KEY_UP || key == KEY_PPAGE || key == KEY_HOME)
		screen.first_row = subtract_capped(screen.first_row, distance);
	else if (key == KEY_DOWN || key == KEY_NPAGE || key == KEY_END)
		screen.first_row = smaller(screen.first_row + distance,
					   subtract_capped(table->standings.count, screen.page_rows));
	else if (key == KEY_LEFT && table->leftmost)
		table->leftmost--;
	else if (key == KEY_RIGHT && table->leftmost + 1 < COLUMN_COUNT)
		table->leftmost++;
}

static enum wish obey_on_table(int key)
{
	struct table *table = screen.table;

	switch (key) {
	case 'q':
		return WISH_QUIT;
	case ' ':
	case '\n':
	case KEY_ENTER:
		return WISH_REFRESH;
	case CONTROL('L'):
		(void)clearok(curscr, true);
		break;
	case 'h':
	case '?':
		screen.leaf = LEAF_HELP;
		break;
	case 'f':
		screen.leaf = LEAF_REPORTS;
		screen.first_report = 0;
		break;
	case '<':
	case '>':
		sort_by_neighbour(key == '<' ? -1 : 1);
		break;
	case 'R':
		table->reversed = !table->reversed;
		screen.first_row = 0;
		break;
	case 'P':
		sort_by(COLUMN_SHARE);
		break;
	case 'M':
		sort_by(COLUMN_RESIDENT);
		break;
	case 'G':
		sort_by(COLUMN_RESIDENT_GROWTH);
		break;
	case 'V':
		sort_by(COLUMN_GPU);
		break;
	case 'N':
		sort_by(COLUMN_PID);
		break;
	case 'T':
		sort_by(COLUMN_TIME_LEFT);
		break;
	default:
		scroll_by_key(key);
	}
	return WISH_NONE;
}

static void obey_off_table(int key)
{
	if (screen.leaf != LEAF_REPORTS || (key != KEY_UP && key != KEY_DOWN))
		screen.leaf = LEAF_TABLE;
	else if (key == KEY_UP)
		screen.first_report = subtract_capped(screen.first_report, 1);
	else if (screen.first_report + 1 < screen.recent->count)
		screen.first_report++;
}

enum wish screen_read_keys(void)
{
	enum wish wish = WISH_NONE;

	if ((poll_one(STDIN_FILENO, 0, 0) | poll_one(STDOUT_FILENO, 0, 0)) & (POLLHUP | POLLERR))
		return WISH_QUIT;
	if (isendwin() || is_in_background())
		return WISH_NONE;
	for (int count = 0, key; count < MOST_KEYS_AT_ONCE && wish != WISH_QUIT && (key = getch()) != ERR;
	     count++) {
		screen.stale = true;
		if (screen.leaf == LEAF_TABLE)
			wish = obey_on_table(key) ?: wish;
		else if (key != KEY_RESIZE)
			obey_off_table(key);
	}
	return wish;
}

static const char *const help[] = {
	"Keys of memtrace top; any key returns",
	"",
	"  q              quit",
	"  Space, Enter   refresh now",
	"  f              the recent findings in full",
	"  < >            move the sort column",
	"  R              reverse the order",
	"  P M G N T      sort by nearness, memory, its growth, pid, time left",
	"  V              sort by GPU memory",
	"  arrows, PgUp, PgDn, Home, End   scroll",
	"",
	"  LIMIT          the limit that the process is nearest to",
	"  USE% USED MAX  how much of it is in use",
	"  GROW/s         how fast that changes; blank until there are two samples",
	"  LEFT           time to the limit at that rate; - if it is not growing",
	"  RES RES/s      resident memory, and how fast that changes",
	"  MIN/s MAJ/s    minor and major page faults",
	"  KEEPER         the code that keeps most of its growth; - if that is not known",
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

static void draw_head(void)
{
	const struct table *table = screen.table;
	char line[TABLE_LINE_SIZE];

	table_headline(table, line);
	add_text(line, "; by %s%s", column_title(table->sorted_by), table->reversed ? ", reversed" : "");
	if (screen.first_row)
		add_text(line, ", from row %s", COUNT(screen.first_row + 1));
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
static size_t findings_height(void)
{
	size_t most = LINES / 3;

	return most < 2 ? 0 : smaller(1 + larger(screen.recent->count, 1), most);
}

static void draw_findings(size_t height)
{
	const struct recent *recent = screen.recent;
	size_t top = LINES - height;
	char line[TABLE_LINE_SIZE];

	put_bar(top, recent->count ? "Recent findings; f shows them in full" : "Recent findings");
	if (!recent->count)
		put_line(top + 1, A_NORMAL, "none yet");
	for (size_t i = 0; i < recent->count && i + 1 < height; i++) {
		recent_headline(&recent->items[i], line, sizeof(line));
		put_line(top + 1 + i, screen.looks[recent->items[i].severity], line);
	}
}

static void draw_table(void)
{
	struct table *table = screen.table;
	size_t count = table->standings.count, below = findings_height();
	char line[TABLE_LINE_SIZE];

	screen.page_rows = subtract_capped(LINES, HEAD_LINES + below);
	screen.first_row = smaller(screen.first_row, subtract_capped(count, screen.page_rows));
	table_sort(table);
	table_fit(table, smaller(COLS, ANY_WIDTH));
	draw_head();
	for (size_t i = 0; i < screen.page_rows && screen.first_row + i < count; i++) {
		const struct standing *row = table->standings.rows[screen.first_row + i];

		table_line(table, row, line);
		put_line(HEAD_LINES + i,
			 table_row_is_near(table, row) ? screen.looks[SEVERITY_WARNING] : A_NORMAL, line);
	}
	if (below)
		draw_findings(below);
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

static void draw_reports(void)
{
	const struct recent *recent = screen.recent;
	bool has_room = true;

	put_bar(0, "Recent findings, newest first; Up and Down scroll, any other key returns");
	if (!recent->count)
		put_line(1, A_NORMAL, "none yet");
	if (move(1, 0) == ERR)
		return;
	for (size_t i = screen.first_report; i < recent->count && has_room; i++)
		has_room = put_report(recent->items[i].report, screen.looks[recent->items[i].severity]);
	(void)attrset(A_NORMAL);
}

void screen_draw(void)
{
	struct terminal_size size = terminal_size(STDOUT_FILENO);
	bool resized = is_term_resized((int)size.height, (int)size.width);

	screen.stale |= resized || isendwin() || screen.drawn_changes != screen.recent->changes ||
			screen.drawn_standings_ns != screen.table->standings.taken_ns;
	/* A write to a terminal that takes nothing, as after Ctrl-S, would hold up the trace. */
	if (!screen.stale || is_in_background() || !(poll_one(STDOUT_FILENO, POLLOUT, 0) & POLLOUT))
		return;
	if (resized) {
		(void)resize_term((int)size.height, (int)size.width);
		(void)clearok(curscr, true);
	}
	(void)erase();
	if (screen.leaf == LEAF_HELP)
		draw_help();
	else if (screen.leaf == LEAF_REPORTS)
		draw_reports();
	else
		draw_table();
	(void)refresh();
	screen.stale = false;
	screen.drawn_changes = screen.recent->changes;
	screen.drawn_standings_ns = screen.table->standings.taken_ns;
}

void screen_close(void)
{
	if (!drawing_pid)
		return;
	screen_hide();
	drawing_pid = 0;
	delscreen(screen.curses);
}
