/* top on a terminal, with ncurses: what is drawn, and what the keys do. */
#pragma once

#include "user/output/top/recent.h"
#include "user/output/top/table.h"

struct display;

/* Whether standard input and output are a terminal that can be drawn on, and not a background job's.
 * Complains of a terminal that terminfo does not know. */
bool screen_is_possible(void);

/* NULL if ncurses refuses. It changes the table's order and widths. */
struct display *screen_open(struct table *table, const struct recent *recent, bool colour);

/* Handles the keys that have been pressed. A terminal that has gone wishes to quit. */
enum wish screen_read_keys(struct display *screen);

/* If anything has changed, or the window has. */
void screen_draw(struct display *screen);

/* Gives the terminal back until it is next drawn. */
void screen_hide(struct display *screen);

void screen_close(struct display **screen);
