/* A finding's scalars by name, so that an output needs to know no kind. */
#pragma once

#include "user/model/finding/finding.h"

struct fact {
	const char *
		key; /* its whole path, as in "evidence.range.bytes"; NULL if the finding does not state it */
	enum fact_form form;
	double number; /* from 0 to LARGEST_EXACT_NUMBER */
	char text[1024]; /* clean; a number's digits, or a flag's "true" */
};

/* Starts as all zero. */
struct fact_cursor {
	size_t table;
	size_t row;
};

/* Steps through what a finding states, in JSON's order. Returns false after the last. */
bool next_fact(const struct finding *finding, struct fact_cursor *cursor, struct fact *fact);

/* These take NULL for a finding, and answer as for a fact that is not stated. */
struct fact finding_fact(const struct finding *finding, const char *key);
bool fact_is(const struct finding *finding, const char *key, const char *text);

#define has_fact(finding, name) (finding_fact(finding, name).key != NULL)
#define fact_text(finding, name) (finding_fact(finding, name).text)
#define fact_number(finding, name) ((uint64_t)finding_fact(finding, name).number)

/* Fills the members of a finding from its `saved` facts. `kind` must be set, and `saved` must then stay. */
void finding_restore(struct finding *finding);

/* The value that `name` gives this text, or `otherwise`. */
unsigned value_named(const char *(*name)(unsigned value), const char *text, unsigned otherwise);

/* Each deed's key in "evidence". */
const char *deed_key(unsigned deed);
