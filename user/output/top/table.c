#include "user/output/top/table.h"

#include <math.h>

#include "user/base/clock.h"
#include "user/base/date.h"
#include "user/output/top/fit.h"

#define NONE "-"
#define LONGEST_PLAIN_COMM 15
#define USUAL_KEEPER 24

static const struct {
	const char *title;
	unsigned width;
	bool is_text;
} columns[COLUMN_COUNT] = {
	[COLUMN_PID] = {"PID", 7, false},
	[COLUMN_COMMAND] = {"COMMAND", 12, true},
	[COLUMN_LIMIT] = {"LIMIT", 13, true},
	[COLUMN_SHARE] = {"USE%", 5, false},
	[COLUMN_USED] = {"USED", 5, false},
	[COLUMN_MAX] = {"MAX", 5, false},
	[COLUMN_GROWTH] = {"GROW/s", 6, false},
	[COLUMN_TIME_LEFT] = {"LEFT", 4, false},
	[COLUMN_RESIDENT] = {"RES", 5, false},
	[COLUMN_RESIDENT_GROWTH] = {"RES/s", 6, false},
	[COLUMN_MINOR_FAULTS] = {"MIN/s", 5, false},
	[COLUMN_MAJOR_FAULTS] = {"MAJ/s", 5, false},
	[COLUMN_GPU] = {"GPU", 5, false},
	[COLUMN_CARD] = {"CARD", 10, true},
	[COLUMN_CONTAINER] = {"CONTAINER", 9, true},
	[COLUMN_KEEPER] = {"KEEPER", 10, true},
};

static const enum column first_to_go[] = {
	COLUMN_USED, COLUMN_RESIDENT,  COLUMN_MAJOR_FAULTS, COLUMN_MINOR_FAULTS, COLUMN_MAX,
	COLUMN_CARD, COLUMN_CONTAINER, COLUMN_GROWTH,	    COLUMN_KEEPER,	 COLUMN_RESIDENT_GROWTH,
	COLUMN_GPU,  COLUMN_TIME_LEFT, COLUMN_LIMIT,	    COLUMN_PID,
};

const char *column_title(enum column column)
{
	return columns[column].title;
}

/* The higher, the nearer to the top. */
static double rank(const struct standing *row, enum column column)
{
	const double ranks[COLUMN_COUNT] = {
		[COLUMN_PID] = row->pid,
		[COLUMN_USED] = (double)row->nearest.used,
		[COLUMN_MAX] = (double)row->nearest.limit,
		[COLUMN_GROWTH] = row->growth.per_second,
		[COLUMN_TIME_LEFT] = -(double)row->time_left_ns,
		[COLUMN_RESIDENT] = (double)row->seen.usage.resident,
		[COLUMN_RESIDENT_GROWTH] = row->resident_growth.per_second,
		[COLUMN_MINOR_FAULTS] = (double)row->fault_rates.minor,
		[COLUMN_MAJOR_FAULTS] = (double)row->fault_rates.major,
		[COLUMN_GPU] = (double)row->gpu_bytes,
		[COLUMN_CARD] = row->gpu_card[0] != '\0',
		[COLUMN_CONTAINER] = row->workload != NULL,
		[COLUMN_KEEPER] = row->keeper != NULL,
	};

	return ranks[column];
}

static const char *text_cell(const struct standing *row, enum column column)
{
	if (column == COLUMN_COMMAND)
		return row->comm[0] ? row->comm : NONE;
	if (column == COLUMN_CARD)
		return row->gpu_card[0] ? row->gpu_card : NONE;
	if (column == COLUMN_LIMIT)
		return row->nearest.cause == CAUSE_GLOBAL ? "system_memory" : cause_name(row->nearest.cause);
	return (column == COLUMN_KEEPER ? row->keeper : row->workload) ?: NONE;
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct standing *a = *(struct standing *const *)first, *b = *(struct standing *const *)second;
	const struct table *table = context;
	enum column column = table->sorted_by;
	int order = (rank(a, column) < rank(b, column)) - (rank(a, column) > rank(b, column));

	if (!order && columns[column].is_text)
		order = strcmp(text_cell(a, column), text_cell(b, column));
	order = order ?: standing_compare(a, b);
	return table->reversed ? -order : order;
}

void table_sort(struct table *table)
{
	struct standings *standings = &table->standings;

	if (standings->count)
		qsort_r(standings->rows, standings->count, sizeof(struct standing *), compare_rows, table);
}

unsigned table_offset(const struct table *table, enum column column)
{
	unsigned offset = 0;

	for (enum column before = 0; before < column; before++)
		offset += table->widths[before] ? table->widths[before] + 1 : 0;
	return offset;
}

static unsigned total_width(const struct table *table)
{
	return subtract_capped(table_offset(table, COLUMN_COUNT), 1);
}

static void widen(struct table *table, enum column column, unsigned wanted, unsigned width)
{
	if (table->widths[column])
		table->widths[column] += smaller(subtract_capped(wanted, table->widths[column]),
						 subtract_capped(width, total_width(table)));
}

static unsigned widest(const struct table *table, enum column column)
{
	unsigned width = 0;

	for (size_t i = 0; i < table->standings.count; i++)
		width = larger(width, text_width(text_cell(table->standings.rows[i], column)));
	return width;
}

bool table_has_column(const struct table *table, enum column column)
{
	if ((column != COLUMN_GPU && column != COLUMN_CARD) || column == table->sorted_by)
		return true;
	for (size_t i = 0; i < table->standings.count; i++)
		if (table->standings.rows[i]->gpu_bytes)
			return true;
	return false;
}

void table_fit(struct table *table, unsigned width)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		table->widths[column] = column < table->leftmost || !table_has_column(table, column)
						? 0
						: columns[column].width;

	unsigned wanted = subtract_capped(widest(table, COLUMN_CONTAINER), columns[COLUMN_CONTAINER].width) +
			  LONGEST_PLAIN_COMM - columns[COLUMN_COMMAND].width;

	/* An empty column goes before any that says something is cut. */
	for (enum column column = COLUMN_KEEPER; column >= COLUMN_CONTAINER; column--)
		if (total_width(table) + wanted > width && column != table->sorted_by &&
		    widest(table, column) <= strlen(NONE))
			table->widths[column] = 0;
	for (size_t i = 0; i < ARRAY_SIZE(first_to_go) && total_width(table) > width; i++)
		if (first_to_go[i] != table->sorted_by)
			table->widths[first_to_go[i]] = 0;
	widen(table, COLUMN_COMMAND, LONGEST_PLAIN_COMM, width);
	widen(table, COLUMN_KEEPER, smaller(widest(table, COLUMN_KEEPER), USUAL_KEEPER), width);
	widen(table, COLUMN_CONTAINER, widest(table, COLUMN_CONTAINER), width);
	widen(table, COLUMN_COMMAND, widest(table, COLUMN_COMMAND), width);
	widen(table, COLUMN_KEEPER, widest(table, COLUMN_KEEPER), width);
}

static struct figure amount_figure(const struct standing *row, uint64_t amount)
{
	return row->nearest.cause == CAUSE_MAP_COUNT ? brief_count(amount) : brief_bytes(amount);
}

static struct figure rate_figure(double rate, bool of_count)
{
	if (fabs(rate) < 0.005)
		return (struct figure){"0"};
	if (of_count && fabs(rate) < 10)
		return figure_format("%+.2f", rate);
	return figure_format("%c%s", rate < 0 ? '-' : '+',
			     (of_count ? brief_count : brief_bytes)(llround(fabs(rate))).text);
}

/* Rounded down, so that 100.0 means full. */
static struct figure share_figure(uint32_t level)
{
	unsigned tenths = smaller(level / (WHOLE_LEVEL / 1000), 9999);

	return figure_format("%u.%u", tenths / 10, tenths % 10);
}

static struct figure figure_cell(const struct standing *row, enum column column)
{
	const struct figure blank = {""};

	switch (column) {
	case COLUMN_PID:
		return figure_format("%u", row->pid);
	case COLUMN_SHARE:
		return share_figure(row->nearest.level);
	case COLUMN_USED:
		return amount_figure(row, row->nearest.used);
	case COLUMN_MAX:
		return amount_figure(row, row->nearest.limit);
	case COLUMN_GROWTH:
		return row->growth.known
			       ? rate_figure(row->growth.per_second, row->nearest.cause == CAUSE_MAP_COUNT)
			       : blank;
	case COLUMN_TIME_LEFT:
		if (row->time_left_ns != NO_TIME_LEFT_KNOWN)
			return brief_duration(row->time_left_ns);
		return row->growth.known ? (struct figure){NONE} : blank;
	case COLUMN_RESIDENT:
		return brief_bytes(row->seen.usage.resident);
	case COLUMN_RESIDENT_GROWTH:
		return row->resident_growth.known ? rate_figure(row->resident_growth.per_second, false)
						  : blank;
	case COLUMN_GPU:
		return row->gpu_bytes ? brief_bytes(row->gpu_bytes) : (struct figure){NONE};
	case COLUMN_MINOR_FAULTS:
		return row->has_fault_rates ? brief_count(row->fault_rates.minor) : blank;
	case COLUMN_MAJOR_FAULTS:
		return row->has_fault_rates ? brief_count(row->fault_rates.major) : blank;
	default:
		return blank;
	}
}

void table_line(const struct table *table, const struct standing *row, char line[TABLE_LINE_SIZE])
{
	int owed = 0; /* spaces, which a line does not end with */

	line[0] = '\0';
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		unsigned width = table->widths[column];

		if (!width)
			continue;
		if (columns[column].is_text) {
			text_append(line, TABLE_LINE_SIZE, "%*s", owed, "");
			width -= text_append_fitted(line, TABLE_LINE_SIZE,
						    row ? text_cell(row, column) : columns[column].title,
						    width);
			owed = (int)width + 1;
		} else {
			text_append(line, TABLE_LINE_SIZE, "%*s", owed + (int)width,
				    row ? figure_cell(row, column).text : columns[column].title);
			owed = 1;
		}
	}
}

bool table_row_is_near(const struct table *table, const struct standing *row)
{
	return row->nearest.level >= warn_level_of(table->warn_percent);
}

void table_headline(const struct table *table, char line[TABLE_LINE_SIZE])
{
	const struct standings *standings = &table->standings;
	size_t near = 0;

	for (size_t i = 0; i < standings->count; i++)
		near += table_row_is_near(table, standings->rows[i]);
	text_format(line, TABLE_LINE_SIZE, "%s memtrace top: %s process%s, %s past %u%%",
		    clock_figure(wall_ns(standings->taken_ns)).text, COUNT(standings->count),
		    standings->count == 1 ? "" : "es", near ? COUNT(near) : "none", table->warn_percent);
}
