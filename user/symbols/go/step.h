/* For the worker: from a Go function on x86-64 to its caller, which may be on another stack. */
#pragma once

#include "user/symbols/bare/paths.h"
#include "user/symbols/go/table.h"

struct go_walk {
	struct code *code;
	const struct stack_copy *goroutine; /* the one that the thread works for, until the walk gets there */
	bool has_left_goroutine; /* the thread is in the scheduler, and works for none */
};

/* `bias` is what to add to the table's addresses. */
enum step go_step(struct go_walk *walk, struct cursor *cursor, const struct go_table *table, uint64_t bias,
		  const struct go_function *function);
