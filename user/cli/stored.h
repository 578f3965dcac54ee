/* What list, show and report share: reading the store or some files, and choosing among their incidents. */
#pragma once

#include "user/cli/options.h"
#include "user/incident/selection.h"

#define STORE_OPTION OPTION("store", 0, "DIR", WORD, store, "read that store (default: /var/lib/memtrace)")
/* clang-format off */
#define SELECTION_OPTIONS \
	OPTION("since", 0, "TIME", WORD, since, "only from then on: 2h, 3d, today, or '2026-03-01 14:00'"), \
	OPTION("workload", 0, "NAME", WORD, workload, "only of that unit, container, pod or program; it may have * and ?"), \
	OPTION("kind", 0, "KIND", WORD, kind, "only of that kind, such as oom_kill or crash")
/* clang-format on */

/* These complain if they fail. "-" is standard input. */
int open_saved_file(const char *path);

/* Whether the first operand is meant as an incident's id, and not as a file. */
bool begins_with_id(char *const *operands);

/* `id` may be NULL. `files` ends with NULL. Fails with a usage error. */
int select_by_options(const struct options *options, const char *id, char **files,
		      struct selection *selection);

/* Hands every incident of the files, or else of the store, to `take`. What could be read counts even if it
 * fails. */
int read_stored(const struct options *options, char **files, incident_taker *take, void *context);

/* The latest of the selected incidents, as a trace that has only that one. */
int find_stored(const struct options *options, char **files, const struct selection *selection,
		struct saved_trace **found);
