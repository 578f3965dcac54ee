/* The lines of a saved trace, gathered into incidents within fixed bounds. */
#pragma once

#include "user/model/finding/facts.h"

#define SAVED_MAX_INCIDENTS 1000
#define SAVED_MAX_CHAIN 12
#define SAVED_MAX_KEPT_BYTES (128 << 20)

enum gravity {
	GRAVITY_NONE, /* of a summary */
	GRAVITY_NOTICE,
	GRAVITY_WARNING,
	GRAVITY_CRITICAL,
	GRAVITY_DEATH,
};

/* How a live run was recorded, from its first line. All zero for one of explain's, which has none. */
struct recording {
	bool is_live;
	char version[32];
	char kernel[80];
	char detail[16];
	char limitations[4096]; /* why each missing hook is, one a line */
};

/* What one process went through: a death, its cause and the warnings before it. A healthy one has none. */
struct incident {
	uint64_t order;
	uint64_t run;
	uint64_t process_hash;
	enum gravity gravity;
	struct recording recording;
	struct finding *summary; /* may be NULL */
	struct finding *findings[SAVED_MAX_CHAIN]; /* as in the file; a cause may be another process's */
	size_t finding_count;
	uint64_t findings_left_out;
	size_t kept_bytes;
};

/* Takes over the incident. */
typedef void incident_taker(struct incident *incident, void *context);

struct saved_trace {
	incident_taker *take; /* if set, past a cap the oldest incident goes there, and none is left out */
	void *taker_context;
	struct incident *incidents[SAVED_MAX_INCIDENTS + 1];
	size_t incident_count;
	uint64_t incidents_begun;
	uint64_t left_out[GRAVITY_DEATH + 1]; /* incidents, by gravity */
	size_t kept_bytes;

	struct recording recording; /* of the latest run */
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

void incident_free(struct incident *incident);
void saved_trace_free(struct saved_trace **trace);

/* Begins a run. */
void saved_trace_begin(struct saved_trace *trace, const struct recording *recording);

/*
 * Takes over what a finding or a summary holds, which is about `bytes` of memory. Past a cap the least grave
 * incident goes, and of equals the oldest.
 */
void saved_trace_add(struct saved_trace *trace, const struct finding *finding, size_t bytes);

void saved_trace_repeat(struct saved_trace *trace, const char *id, uint64_t count);
void saved_trace_end(struct saved_trace *trace, uint64_t lost, uint64_t log_lines);

enum gravity gravity_of(const struct finding *finding);

/* Equal for the findings of one process. */
uint64_t process_hash(const struct finding *finding);

/* Puts the gravest first. */
void saved_trace_finish(struct saved_trace *trace);

/* Gives the incidents that it still has to its taker, the earliest first. */
void saved_trace_hand_over(struct saved_trace *trace);

/* Takes over the incident. */
struct saved_trace *saved_trace_of(struct incident *incident);

/* The gravest finding, and the latest of equals; or else the summary. */
const struct finding *incident_lead(const struct incident *incident);

static inline uint64_t incident_time(const struct incident *incident)
{
	return incident_lead(incident)->wall_ns;
}

bool incident_has_ended(const struct incident *incident);
const struct finding *incident_cause(const struct incident *incident, const struct finding *finding);

/* The first that passes of: the lead, its cause, the others from gravest and latest, the summary. */
typedef bool saved_test(const struct finding *finding, const void *context);
const struct finding *incident_pick(const struct incident *incident, saved_test *passes, const void *context);
