/* Checks what the user asked to trace, before anything is loaded. These complain if it will not do. */
#pragma once

#include "user/cli/options.h"

/* Puts each thread id's process in its place, and drops repeats. */
int resolve_pids(uint32_t *pids, size_t *count);

/* `given` is a folder of the cgroup v2 tree, or a path as /proc/PID/cgroup shows it. */
int resolve_cgroup(const char *given, char folder[PATH_MAX]);
