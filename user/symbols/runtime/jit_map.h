/* For the worker: reads a perf map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct jit_name {
	uint64_t address;
	char function[1024]; /* clean; left as it is unless the map has the address */
};

/* `names` are in order of address. */
void jit_map_read(int fd, struct jit_name *names, size_t count);
