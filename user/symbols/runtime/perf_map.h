/* /tmp/perf-PID.map, where a JIT compiler lists the code that it has made. */
#pragma once

#include "user/model/process.h"
#include "user/worker/suspects.h"

/* Returns an O_PATH descriptor, or -1 if the process has no such file of its own. */
int perf_map_open(const struct process *process);

struct suspect perf_map_suspect(const struct process *process);
