/* Lays a sheet out as lines of text. It is written in one piece. */
#pragma once

#include "user/output/output.h"
#include "user/words/sheet.h"

struct page {
	const struct output *output;
	int priority; /* syslog's, for the journal; 0 for its default */
	char text[8192];
};

/* A headline has the colour of its severity. */
void page_add(struct page *page, const struct sheet *sheet, enum severity severity);

void page_write(struct page *page);
