/* Hardware breakpoints. They are in the processor's registers, so no byte of the process changes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct breakpoint {
	uint32_t tid; /* as memtrace sees it */
	uint64_t address;
	bool is_inherited; /* by the threads that this one goes on to start */
	unsigned writes; /* unless 0, it is a watchpoint on that word, and turns itself off after so many */
};

bool kernel_has_breakpoints(void);

/* Returns a descriptor, whose closing removes it from every thread, or a negative errno. */
int breakpoint_set(const struct breakpoint *breakpoint, int program);

/* Lets a watchpoint trap so many more, and turns it on again if it had run out. */
void watchpoint_allow(int descriptor, unsigned writes);
