/* What the keys of top do. */
#include "user/output/top/screen_parts.h"

#define CONTROL(letter) ((letter) - '@')

static void sort_by(struct display *screen, int column)
{
	if (column < 0 || column >= COLUMN_COUNT)
		return;
	screen->table->sorted_by = column;
	screen->first_row = 0;
}

/* Drawing stops it at the last page. */
static void scroll_by_key(struct display *screen, int key)
{
	struct table *table = screen->table;
	size_t distance = key == KEY_UP || key == KEY_DOWN	 ? 1
			  : key == KEY_PPAGE || key == KEY_NPAGE ? screen->page_rows
								 : table->standings.count;

	if (key == KEY_UP || key == KEY_PPAGE || key == KEY_HOME)
		screen->first_row = subtract_capped(screen->first_row, distance);
	else if (key == KEY_DOWN || key == KEY_NPAGE || key == KEY_END)
		screen->first_row = smaller(screen->first_row + distance,
					    subtract_capped(table->standings.count, screen->page_rows));
	else if (key == KEY_LEFT && table->leftmost)
		table->leftmost--;
	else if (key == KEY_RIGHT && table->leftmost + 1 < COLUMN_COUNT)
		table->leftmost++;
}

static enum wish obey_on_table(struct display *screen, int key)
{
	struct table *table = screen->table;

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
		screen->leaf = LEAF_HELP;
		break;
	case 'f':
		screen->leaf = LEAF_REPORTS;
		screen->first_report = 0;
		break;
	case '<':
	case '>':
		sort_by(screen, (int)table->sorted_by + (key == '<' ? -1 : 1));
		break;
	case 'R':
		table->reversed = !table->reversed;
		screen->first_row = 0;
		break;
	case 'P':
		sort_by(screen, COLUMN_SHARE);
		break;
	case 'M':
		sort_by(screen, COLUMN_RESIDENT);
		break;
	case 'N':
		sort_by(screen, COLUMN_PID);
		break;
	case 'T':
		sort_by(screen, COLUMN_TIME_LEFT);
		break;
	default:
		scroll_by_key(screen, key);
	}
	return WISH_NONE;
}

static void obey_off_table(struct display *screen, int key)
{
	if (screen->leaf != LEAF_REPORTS || (key != KEY_UP && key != KEY_DOWN))
		screen->leaf = LEAF_TABLE;
	else if (key == KEY_UP)
		screen->first_report = subtract_capped(screen->first_report, 1);
	else if (screen->first_report + 1 < screen->recent->count)
		screen->first_report++;
}

enum wish screen_obey(struct display *screen, int key)
{
	if (screen->leaf == LEAF_TABLE)
		return obey_on_table(screen, key);
	if (key != KEY_RESIZE)
		obey_off_table(screen, key);
	return WISH_NONE;
}
