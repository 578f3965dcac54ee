/* A named stack, on one line. */
#pragma once

#include "user/model/stack/backtrace.h"

struct backtrace_text {
	char text[600];
};

/* "copy_frame", "libdrv.so+0x117d" or "anonymous code 0x4001". */
struct backtrace_text backtrace_short_name(const struct stack *stack, const struct frame_name *name);

/* "remember (cache.py:14)", or as above if there is no line. */
struct backtrace_text backtrace_name_and_line(const struct stack *stack, const struct frame_name *name);

/* For a sentence. A language's function has its line there, as "<module>" or "(anonymous)" says little. */
static inline struct backtrace_text backtrace_advised_name(const struct stack *stack,
							   const struct frame_name *name)
{
	return (name->runtime ? backtrace_name_and_line : backtrace_short_name)(stack, name);
}

/* "Python" */
const char *runtime_title(enum runtime runtime);

/*
 * "copy_frame (viewer.c:7) < main (viewer.c:20), via malloc". With `from_top` it starts at the innermost
 * frame even if that is in the C library, as befits a fault.
 */
struct backtrace_text backtrace_line(const struct stack *stack, size_t depth, bool from_top);

/* The same for code that holds memory, where all that a runtime does for itself is one. */
struct backtrace_text holder_line(const struct stack *stack, size_t depth);

/* Why a stack stops short, as a clause; NULL if it does not. */
const char *stack_end_clause(const struct stack *stack);
