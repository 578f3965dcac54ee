/* top's table: its columns, their order, and which of them fit. */
#pragma once

#include "user/diagnose/limit/standing.h"

#define TABLE_LINE_SIZE 2048
#define ANY_WIDTH 1000

enum column {
	COLUMN_PID,
	COLUMN_COMMAND,
	COLUMN_LIMIT,
	COLUMN_SHARE,
	COLUMN_USED,
	COLUMN_MAX,
	COLUMN_GROWTH,
	COLUMN_TIME_LEFT,
	COLUMN_RESIDENT,
	COLUMN_RESIDENT_GROWTH,
	COLUMN_MINOR_FAULTS,
	COLUMN_MAJOR_FAULTS,
	COLUMN_GPU,
	COLUMN_CARD,
	COLUMN_CONTAINER,
	COLUMN_KEEPER,
	COLUMN_COUNT,
};

struct table {
	struct standings standings;
	unsigned warn_percent;
	enum column sorted_by;
	bool reversed;
	enum column leftmost;
	unsigned widths[COLUMN_COUNT]; /* 0 for one that is left out */
};

const char *column_title(enum column column);

void table_sort(struct table *table);

/* Those of the GPUs are there only while a process holds some of their memory. */
bool table_has_column(const struct table *table, enum column column);

/* Leaves out the columns that matter least until the rest fit. */
void table_fit(struct table *table, unsigned width);

/* Where a column starts in a line. */
unsigned table_offset(const struct table *table, enum column column);

/* With NULL, the titles. */
void table_line(const struct table *table, const struct standing *row, char line[TABLE_LINE_SIZE]);

bool table_row_is_near(const struct table *table, const struct standing *row);

/* "12:04:31 memtrace top: 3 processes, 1 past 85%" */
void table_headline(const struct table *table, char line[TABLE_LINE_SIZE]);
