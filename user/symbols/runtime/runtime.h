/* What a language's file gives to symbols.c. */
#pragma once

#include "user/model/process.h"

struct runtime_namer {
	/* While the process is alive. It is called again and again. */
	void (*prepare)(struct process *process);
	/* The stacks have their native names, or are NULL. It may name frames, add its own, and drop others.
	 */
	void (*name)(struct process *process, struct stack **stacks, size_t count);
};

/* Names frames in code that has no file, from the perf map of any runtime that writes one. */
extern const struct runtime_namer perf_map_namer;
