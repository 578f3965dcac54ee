/* One text report: a first line that is the answer, then labelled rows. It is written in one piece. */
#pragma once

#include "user/base/units.h"
#include "user/output/output.h"

#define COLOUR_RED "1;31"
#define COLOUR_YELLOW "1;33"
#define COLOUR_BOLD "1"

struct page {
	const struct output *output;
	int priority; /* syslog's, for the journal; 0 for its default */
	char text[8192];
};

printf_like(4, 5) void page_headline(struct page *page, const char *when, const char *colour,
				     const char *format, ...);

/* A row of figures and names, on one line. */
printf_like(3, 4) void page_row(struct page *page, const char *label, const char *format, ...);

/* A row of sentences, wrapped. Nothing if `prose` is empty. */
void page_prose(struct page *page, const char *label, const char *prose);

/* A row for the call that did something to a range. Nothing if that is unknown. */
void page_origin(struct page *page, const char *label, const struct origin *origin, uint64_t now_ns);

/* The whole report. */
void page_finding(struct page *page, const struct finding *finding);

/* The rows of those kinds that have a file to themselves. */
void page_gpu(struct page *page, const struct finding *finding);
void page_oom_kill(struct page *page, const struct finding *finding);
void page_filling_cgroup(struct page *page, const struct finding *finding);
void page_killed(struct page *page, const struct finding *finding);
void page_thrashing(struct page *page, const struct finding *finding);

/* Rows for the biggest sites. Returns how many. */
size_t page_sites(struct page *page, const char *label, const struct sites *sites, bool by_mappings);

void page_write(struct page *page);

/* "12:04:31" */
struct figure clock_figure(uint64_t time_ns);

/* The kinds of report that have a file to themselves. */
void text_finding(const struct output *output, const struct finding *finding);
void text_tally(const struct output *output, const struct log_tally *tally);
void text_call(const struct output *output, const struct identity *process, const struct wire_call *call);
