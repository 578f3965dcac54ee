/* A named stack, on one line. */
#pragma once

#include "user/model/stack/backtrace.h"

struct backtrace_text {
	char text[400];
};

/* "copy_frame", "libdrv.so+0x117d" or "anonymous code 0x4001". */
struct backtrace_text backtrace_short_name(const struct stack *stack, const struct frame_name *name);

/*
 * "copy_frame (viewer.c:7) < main". With `from_top` it starts at the innermost frame even if that
 * is in the C library, as befits a fault.
 */
struct backtrace_text backtrace_line(const struct stack *stack, size_t depth, bool from_top);

/* Why a stack stops short, as a clause; NULL if it does not. */
const char *stack_end_clause(const struct stack *stack);
