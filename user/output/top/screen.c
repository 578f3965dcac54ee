#include "user/output/top/screen.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/output/top/screen_parts.h"
#include "user/output/top/terminal.h"

/* Last, as its macros take common words. */
#include <term.h>

#define ESCAPE_WAIT_MS 50
#define MOST_KEYS_AT_ONCE 256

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

static void give_back(void)
{
	if (getpid() == drawing_pid && !isendwin() && !is_in_background())
		(void)endwin();
}

/* endwin() is not safe in a handler, but ncurses's own do the same, and there is nothing left to lose. */
static void give_back_and_die(int number)
{
	give_back();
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

static void choose_looks(struct display *screen, bool colour)
{
	screen->looks[SEVERITY_WARNING] = screen->looks[SEVERITY_CRITICAL] = A_BOLD;
	if (!colour || !has_colors() || start_color() != OK || use_default_colors() != OK)
		return;
	(void)init_pair(SEVERITY_WARNING, COLOR_YELLOW, -1);
	(void)init_pair(SEVERITY_CRITICAL, COLOR_RED, -1);
	screen->looks[SEVERITY_WARNING] |= COLOR_PAIR(SEVERITY_WARNING);
	screen->looks[SEVERITY_CRITICAL] |= COLOR_PAIR(SEVERITY_CRITICAL);
}

struct display *screen_open(struct table *table, const struct recent *recent, bool colour)
{
	/* The caller blocks it and reads it. ncurses would discard a pending one at each update. */
	(void)signal(SIGTSTP, SIG_IGN);

	SCREEN *curses = newterm(NULL, stdout, stdin);

	if (!curses)
		return NULL;

	struct display *screen = must_calloc(1, sizeof(*screen));

	*screen = (struct display){.curses = curses, .table = table, .recent = recent, .stale = true};
	drawing_pid = getpid();
	catch_deadly_signals();
	(void)cbreak();
	(void)noecho();
	(void)nodelay(stdscr, true);
	(void)keypad(stdscr, true);
	(void)set_escdelay(ESCAPE_WAIT_MS);
	(void)typeahead(-1);
	(void)curs_set(0);
	choose_looks(screen, colour);
	return screen;
}

enum wish screen_read_keys(struct display *screen)
{
	enum wish wish = WISH_NONE;

	if ((poll_one(STDIN_FILENO, 0, 0) | poll_one(STDOUT_FILENO, 0, 0)) & (POLLHUP | POLLERR))
		return WISH_QUIT;
	if (isendwin() || is_in_background())
		return WISH_NONE;
	for (int count = 0, key; count < MOST_KEYS_AT_ONCE && wish != WISH_QUIT && (key = getch()) != ERR;
	     count++) {
		screen->stale = true;
		wish = screen_obey(screen, key) ?: wish;
	}
	return wish;
}

void screen_draw(struct display *screen)
{
	struct terminal_size size = terminal_size(STDOUT_FILENO);
	bool resized = is_term_resized((int)size.height, (int)size.width);

	screen->stale |= resized || isendwin() || screen->drawn_changes != screen->recent->changes ||
			 screen->drawn_standings_ns != screen->table->standings.taken_ns;
	/* A write to a terminal that takes nothing, as after Ctrl-S, would hold up the trace. */
	if (!screen->stale || is_in_background() || !(poll_one(STDOUT_FILENO, POLLOUT, 0) & POLLOUT))
		return;
	if (resized) {
		(void)resize_term((int)size.height, (int)size.width);
		(void)clearok(curscr, true);
	}
	screen_paint(screen);
	(void)refresh();
	screen->stale = false;
	screen->drawn_changes = screen->recent->changes;
	screen->drawn_standings_ns = screen->table->standings.taken_ns;
}

void screen_hide(struct display *screen)
{
	give_back();
}

void screen_close(struct display **screen)
{
	if (!*screen)
		return;
	screen_hide(*screen);
	drawing_pid = 0;
	delscreen((*screen)->curses);
	free(*screen);
	*screen = NULL;
}
