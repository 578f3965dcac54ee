/* /tmp/perf-PID.map, where a JIT compiler lists the code that it has made. */
#pragma once

#include "user/model/process.h"
#include "user/worker/suspects.h"

/* Returns an O_PATH descriptor, or -1 if the process has no such file of its own. */
int perf_map_open(const struct process *process);

struct suspect perf_map_suspect(const struct process *process);

struct jit_name {
	uint64_t address;
	char function[1024]; /* clean; left as it is unless the map has the address */
};

/* For the worker. `names` are in order of address. */
void perf_map_read(int fd, struct jit_name *names, size_t count);
