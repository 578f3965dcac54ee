/* The parts of the page. Drawings use percentages across and pixels down, so text keeps its size. */
#pragma once

#include "user/incident/incident.h"
#include "user/words/labels.h"

/*
 * The only way that anything is written to the page, so that no name can become markup. The format is markup,
 * and each %s is text. It also knows %c, %d, %zu, %f (three decimals) and %%.
 */
printf_like(2, 3) void markup(FILE *out, const char *format, ...);

void html_verdict(FILE *out, const struct incident *incident);
void html_evidence(FILE *out, const struct incident *incident);

/* Each returns false if the incident has nothing to draw that picture from. */
bool html_timeline(FILE *out, const struct incident *incident);
bool html_map(FILE *out, const struct incident *incident);
bool html_holders(FILE *out, const struct incident *incident);

void html_keepers(FILE *out, const struct incident *incident);
void html_census(FILE *out, const struct incident *incident);
void html_near(FILE *out, const struct incident *incident);
void html_request(FILE *out, const struct incident *incident);
void html_pressure(FILE *out, const struct incident *incident);

void html_badge(FILE *out, const struct finding *finding);
void html_stack(FILE *out, const struct stack *stack);

/* The class that gives a severity its colour. */
const char *severity_class(enum gravity severity);

/* Says so in a caption, if a picture shows another moment than the verdict's. */
void html_moment(FILE *out, const struct incident *incident, const struct finding *finding);

/* The failed call whose request found no room, or NULL. */
const struct finding *unmet_request(const struct incident *incident);

/* Holders have a letter as well as a colour. NO_SITE is grey, and has none. */
struct figure holder_class(int site);
char holder_letter(int site);
void html_holder_key(FILE *out, int site);

/* One row of a map: the addresses from `start` to `end`, at one scale. */
struct strip {
	uint64_t start;
	uint64_t end;
};

/* Leaves an <svg> open. */
void strip_open(FILE *out, struct strip strip);
void strip_range(FILE *out, struct strip strip, const struct finding *finding, const struct range *range);
void strip_gap(FILE *out, struct strip strip, struct strip gap, const char *word);
void strip_name(FILE *out, struct strip strip, struct strip part, const char *text);

/* These follow a closed strip: a request, and the layout's address, if they lie within it. */
void strip_bracket(FILE *out, struct strip strip, struct strip part, const char *text);
void strip_pointer(FILE *out, struct strip strip, const struct finding *finding);

/* Otherwise a layout's address is that of a failed call. */
bool is_fault_address(const struct finding *finding, uint64_t address);

/* The address that a finding's neighbours are near to. */
bool focus_of(const struct finding *finding, uint64_t *address);

/* "rw-", or "". */
const char *range_permissions(const struct range *range);

/* "A copy_frame", a file's name, or "". */
struct label range_label(const struct finding *finding, const struct range *range);
