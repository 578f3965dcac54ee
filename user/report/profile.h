/* The stacks of a saved trace that go into a profile, whatever its format. */
#pragma once

#include "user/incident/incident.h"

struct profile {
	const char *unit; /* "kept bytes" */
	size_t count;
	struct profiled {
		const struct finding *finding;
		const struct sites *sites; /* its keepers, or else its holders */
	} processes[SAVED_MAX_INCIDENTS + 1];
};

/* Complains of what is left out, and returns NULL if that is everything. The caller frees it. */
struct profile *profile_of(const struct saved_trace *trace, const char *name, const char *option);
