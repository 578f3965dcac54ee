/* top on a terminal, with ncurses: what is drawn, and what the keys do. */
#pragma once

#include "user/output/top/recent.h"
#include "user/output/top/table.h"

/* What a key asks of whoever fills the table. */
enum wish {
	WISH_NONE,
	WISH_REFRESH,
	WISH_QUIT,
};

/* Whether standard input and output are a terminal that can be drawn on, and not a background job's.
 * Complains of a terminal that terminfo does not know. */
bool screen_is_possible(void);

/* False if ncurses refuses. There is one screen at most. It changes the table's order and widths. */
bool screen_open(struct table *table, const struct recent *recent, bool colour);

/* Handles the keys that have been pressed. A terminal that has gone wishes to quit. */
enum wish screen_read_keys(void);

/* If anything has changed, or the window has. */
void screen_draw(void);

/* Gives the terminal back until it is next drawn. */
void screen_hide(void);

void screen_close(void);
