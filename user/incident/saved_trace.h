/* The lines of a saved trace, gathered into incidents within fixed bounds. */
#pragma once

#include "user/incident/saved_record.h"

#define SAVED_MAX_INCIDENTS 1000
#define SAVED_MAX_CHAIN 12
#define SAVED_MAX_RUNS 8
#define SAVED_MAX_KEPT_BYTES (32 << 20)

/* What one process went through: a death, its cause and the warnings before it. A healthy one has none. */
struct incident {
	uint64_t order;
	uint64_t run;
	uint64_t process_hash;
	enum saved_severity severity;
	struct saved_record *ready; /* may be NULL, like the summary */
	struct saved_record *summary;
	struct saved_record *findings[SAVED_MAX_CHAIN]; /* as in the file; a cause may be another process's */
	size_t finding_count;
	uint64_t findings_left_out;
	size_t kept_bytes;
};

struct saved_trace {
	struct incident *incidents[SAVED_MAX_INCIDENTS + 1];
	size_t incident_count;
	uint64_t incidents_begun;
	uint64_t left_out[SAVED_DEATH + 1]; /* incidents, by severity */
	size_t kept_bytes;

	struct saved_record *readies[SAVED_MAX_RUNS]; /* of the latest live runs */
	size_t ready_count;
	struct saved_record *ready; /* of the run being read, among those */
	bool in_run;
	uint64_t runs;
	uint64_t unfinished_runs;
	uint64_t lost;
	uint64_t log_lines; /* that explain read */

	uint64_t lines; /* that were understood */
	uint64_t unreadable_lines;
	uint64_t long_lines;
	uint64_t newer_lines;
	bool cut; /* inside its last line */
};

void saved_trace_free(struct saved_trace **trace);

/* Takes its own reference. Past a cap the least grave incident goes, and of equals the oldest. */
void saved_trace_add(struct saved_trace *trace, struct saved_record *record);

/* Puts the gravest first. */
void saved_trace_finish(struct saved_trace *trace);

/* The gravest finding, and the latest of equals; or else the summary. */
const struct saved_record *incident_lead(const struct incident *incident);

bool incident_has_ended(const struct incident *incident);
const struct saved_record *incident_cause(const struct incident *incident,
					  const struct saved_record *finding);

/* The first that passes of: the lead, its cause, the others from gravest and latest, the summary. */
typedef bool saved_test(const struct saved_record *record, const void *context);
const struct saved_record *incident_pick(const struct incident *incident, saved_test *passes,
					 const void *context);
