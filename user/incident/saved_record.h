/* One line of saved --json output, as plain data. All text is clean, and every list has a cap. */
#pragma once

#include "user/model/stack/stack.h"

#define SAVED_MAX_FIELDS 160
#define SAVED_MAX_FRAMES 128
#define SAVED_MAX_SITES 16
#define SAVED_MAX_SAMPLES 256
#define SAVED_MAX_RANGES 1024
#define SAVED_MAX_NEAR 32
#define SAVED_OLDEST_AGE_MS 1e12
#define SAVED_NO_SITE SIZE_MAX

/* A value that is no list or object, under its whole path: "evidence.range.bytes". */
struct saved_field {
	char *key;
	char *text;
	bool is_number; /* from 0 to 2^53 */
	double number;
};

struct saved_stack {
	struct stack *frames; /* NULL if it has none */
	char *end; /* why it stops short, or NULL */
};

struct saved_site {
	uint64_t bytes;
	uint64_t mappings;
	char *name;
	bool grew_heap;
	bool estimated;
	bool before_trace;
	struct saved_stack stack;
};

struct saved_sample {
	double age_ms;
	uint64_t value;
};

struct saved_range {
	uint64_t start;
	uint64_t end; /* above start */
	uint64_t bytes; /* really mapped within it */
	uint64_t mappings;
	uint64_t largest_gap;
	size_t site;
	char *name;
	char permissions[8];
	bool released;
};

struct saved_ranges {
	struct saved_range *range; /* by start */
	size_t count;
};

enum saved_severity {
	SAVED_NO_FINDING,
	SAVED_NOTICE,
	SAVED_WARNING,
	SAVED_CRITICAL,
	SAVED_DEATH,
};

/* What a record's sites count. Figures of different units must never be added. */
enum saved_unit {
	SAVED_MAPPED,
	SAVED_MAPPINGS,
	SAVED_DATA,
	SAVED_LOCKED,
	SAVED_HUGE_PAGES,
	SAVED_TOUCHED,
	SAVED_GPU,
};

enum saved_origin {
	SAVED_ORIGIN_MAPPED,
	SAVED_ORIGIN_PROTECTED,
	SAVED_ORIGIN_FREED,
	SAVED_ORIGIN_REMAPPED,
	SAVED_ORIGINS,
};

/* Their keys in "evidence". */
extern const char *const saved_origin_keys[SAVED_ORIGINS];

struct saved_record {
	unsigned references;
	size_t line_bytes;
	struct saved_field *fields;
	size_t field_count;

	uint64_t id_hash;
	uint64_t process_hash;
	uint64_t time_ns; /* since 1970; 0 if unknown */
	uint64_t count;
	enum saved_severity severity;
	enum saved_unit unit;

	struct saved_stack stack;
	struct saved_stack origins[SAVED_ORIGINS];
	struct saved_site *sites; /* its own, or else its layout's */
	size_t site_count;
	bool sites_of_layout;
	struct saved_sample *samples; /* oldest first */
	size_t sample_count;
	struct saved_ranges ranges; /* none overlap */
	struct saved_ranges near;
};

struct saved_record *saved_record_ref(struct saved_record *record);
void saved_record_unref(struct saved_record *record);

/* Each takes NULL for a record, and answers as for a field that is absent: NULL, "", 0 or false. */
const struct saved_field *saved_field(const struct saved_record *record, const char *key);
const char *saved_text(const struct saved_record *record, const char *key);
bool saved_is(const struct saved_record *record, const char *key, const char *text);
uint64_t saved_number(const struct saved_record *record, const char *key);
bool saved_address(const struct saved_record *record, const char *key, uint64_t *address);
const struct saved_field *origin_field(const struct saved_record *record, enum saved_origin origin,
				       const char *name);

bool saved_parse_address(const char *text, uint64_t *address);
uint64_t saved_hash(uint64_t hash, const char *text);

/* Works out the members from id_hash to unit, once the fields are there. All but the time. */
void saved_record_classify(struct saved_record *record);

/* The address that `near` is near to. */
bool saved_focus(const struct saved_record *record, uint64_t *address);

/* Whether explain wrote it. */
bool saved_is_from_log(const struct saved_record *record);

uint64_t saved_site_amount(const struct saved_record *record, const struct saved_site *site);
