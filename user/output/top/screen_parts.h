/* Shared by the files of top's screen: screen.c has the terminal, the others the keys and the picture. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#include "user/output/top/recent.h"
#include "user/output/top/table.h"

enum leaf {
	LEAF_TABLE,
	LEAF_HELP,
	LEAF_REPORTS,
};

struct display {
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
};

enum wish screen_obey(struct display *screen, int key);
void screen_paint(struct display *screen);
