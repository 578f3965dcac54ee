/* The failed call that a death may have followed from, and whether it did. */
#pragma once

#include "user/model/process.h"

/* A library that fails one call tries its fallbacks, or reports the failure, at once. */
#define ONE_ATTEMPT (500 * MILLISECOND)

#define FIRST_SIGNAL_STATUS 128

struct suspect {
	struct finding *failure; /* NULL if there is none */
	uint64_t age_ns;
	bool same_thread;
	bool recovered; /* a call of a like size has succeeded since */
	bool went_on; /* it has taken more memory since than an error report needs */
	bool told_to_stop; /* by another process, since */
	enum last_line {
		SAID_NOTHING_OF_NOTE,
		SAID_THIS_FAILED,
		SAID_ANOTHER_ERROR,
	} last_line;
};

struct suspect find_suspect(const struct process *process, const struct trouble *trouble,
			    const struct event *death);

static inline bool is_fresh(const struct suspect *suspect)
{
	return suspect->failure && !suspect->recovered && suspect->age_ns <= FAILURE_TO_DEATH_NS;
}

static inline bool is_immediate(const struct suspect *suspect)
{
	return is_fresh(suspect) && suspect->same_thread && suspect->age_ns <= ONE_ATTEMPT;
}

/* A notice is a failure that programs often cope with, in ways that make no mapping call. */
static inline bool leaves_no_doubt(const struct suspect *suspect)
{
	return is_immediate(suspect) && suspect->failure->severity == SEVERITY_WARNING;
}

/* Whether its caller was left with NULL or MAP_FAILED in place of memory. */
bool withheld_memory(const struct suspect *suspect);

/* Whether it was to allow the access that faulted. */
bool withheld_access(const struct suspect *suspect, const struct crash_evidence *crash);

bool led_to_abort(const struct suspect *suspect);
bool led_to_exit(const struct suspect *suspect, int exit_code);
