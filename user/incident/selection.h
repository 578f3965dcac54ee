/* Which stored incidents are asked for. */
#pragma once

#include "user/incident/incident.h"

/* All zero selects every incident but those that have only notices. */
struct selection {
	const char *id; /* of any of its findings, or else its process's pid */
	const char *workload; /* a pattern, as for file names */
	const char *kind;
	uint64_t since_ns; /* a wall time */
	bool with_notices;
};

/* The gravest and latest of its findings that fit, or NULL. */
const struct finding *selected_finding(const struct selection *selection, const struct incident *incident);

/* "2h" ago, "today", "yesterday", or a date with or without its time and zone. */
bool parse_since(const char *text, uint64_t now_ns, uint64_t *wall_ns);
