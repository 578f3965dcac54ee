/* Where a finding keeps each fact that it states, and under what name. For facts.c alone. */
#pragma once

#include "user/model/finding/finding.h"

enum field_type {
	FIELD_TEXT, /* an array */
	FIELD_STRING, /* a pointer */
	FIELD_NUMBER,
	FIELD_LENGTH, /* the member is where a range ends, and the one before it where it starts */
	FIELD_ADDRESS,
	FIELD_FLAG,
	FIELD_NAME,
	FIELD_DATE,
	/* The member counts nanoseconds. */
	FIELD_SECONDS,
	FIELD_MILLISECONDS,
};

struct member {
	uint16_t at;
	uint16_t size; /* 0 for no member */
};

/* A field that is zero or empty is left out, unless it has a `known` or is stated `always`. */
struct field {
	const char *key; /* NULL ends a table */
	enum field_type type;
	struct member member;
	const char *(*name)(unsigned value); /* for FIELD_NAME */
	struct member known; /* the field is stated if that is not zero */
	bool always;
	bool (*when)(const struct finding *finding); /* a further condition; may be NULL */
};

#define FIELD_TABLES 7

/* One of the tables that make up a finding of this kind, in the order in which JSON has them. */
const struct field *field_table(enum kind kind, size_t index);
