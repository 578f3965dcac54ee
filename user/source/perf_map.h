/* /tmp/perf-PID.map, where a JIT compiler lists the code that it has made. */
#pragma once

#include "user/model/process.h"

/* Returns a descriptor, or -1 if the process has no such file of its own. */
int perf_map_open(const struct process *process);
