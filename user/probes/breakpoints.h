/* Hardware breakpoints. They are in the processor's registers, so no byte of the process changes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct breakpoint {
	uint32_t tid; /* as memtrace sees it */
	uint64_t address;
	bool is_inherited; /* by the threads that this one goes on to start */
};

bool kernel_has_breakpoints(void);

/* Returns a descriptor, whose closing removes it from every thread, or a negative errno. */
int breakpoint_set(const struct breakpoint *breakpoint, int program);
