/* Remembers the names of containers: one that is run with --rm has lost its files by the time that its death
 * is read. */
#pragma once

#include "user/model/event/workload.h"

struct known_container;

/* Unless it is `urgent`, a name that was not found is looked for ever more rarely. */
struct workload workload_named(struct known_container **table, const char *cgroup, bool urgent);
void workloads_forget(struct known_container **table);
