/* One report in words: a first line that is the answer, and labelled rows. An output only lays it out. */
#pragma once

#include "user/model/finding/finding.h"

#define SHEET_ROWS 32

struct sheet {
	char when[160];
	char headline[1024];
	size_t count;
	struct row {
		const char *label; /* empty if it goes on from the row before */
		bool is_prose; /* and may be wrapped, unlike figures and names */
		char text[1024];
	} rows[SHEET_ROWS];
};

/* Begins it afresh, at that time of day. */
printf_like(3, 4) void sheet_begin(struct sheet *sheet, uint64_t wall_ns, const char *format, ...);

printf_like(3, 4) void sheet_row(struct sheet *sheet, const char *label, const char *format, ...);

/* Nothing if `prose` is empty. */
void sheet_prose(struct sheet *sheet, const char *label, const char *prose);

/* A row for the call that did something to a range. Nothing if that is unknown. */
void sheet_deed(struct sheet *sheet, const char *label, const struct past_call *deed);

/* Rows for the biggest sites, with those that read the same added up. Returns whether any has a stack. */
bool sheet_sites(struct sheet *sheet, const struct sites *sites);
void sheet_site(struct sheet *sheet, const char *label, const struct sites *sites, const struct site *site);

/* " from 254 calls", or "". The word "mappings" is kept for what the kernel counts, which merges neighbours.
 */
struct figure site_calls_figure(const struct sites *sites, const struct site *site);

/* The kernel's own files have names such as "zero", which would read as words. */
const char *mapped_file_title(const char *name);

/*
 * An allocator that is refused asks again for less, so a death's holders can come to more than was in use at
 * the failed call. Returns their bytes if so, and otherwise 0. `death` may be NULL.
 */
uint64_t used_at_death(const struct finding *failure, const struct finding *death);

/* "Released" */
const char *deed_label(enum deed deed);

/* "Held by" */
const char *holders_label(const struct sites *sites);
