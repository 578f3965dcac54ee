/* Picks out and words the part of a named stack that a reader cares about. */
#pragma once

#include "user/model/stack/stack.h"

struct backtrace_text {
	char text[400];
};

/*
 * The first name outside the C, C++, Rust and CUDA libraries, which only carry out what they are asked.
 * The innermost if there is no other; NULL for no stack. `depth` limits the frames considered.
 */
const struct frame_name *backtrace_culprit(const struct stack *stack, size_t depth);

/* "copy_frame", "libdrv.so+0x117d" or "anonymous code 0x4001". */
struct backtrace_text backtrace_short_name(const struct stack *stack, const struct frame_name *name);

/*
 * "copy_frame (viewer.c:7) < main". With `from_top` it starts at the innermost frame even if that
 * is in the C library, as befits a fault.
 */
struct backtrace_text backtrace_line(const struct stack *stack, size_t depth, bool from_top);

/* How many innermost frames of two stacks read alike: the same function and line. 0 if either is NULL. */
size_t backtrace_shared_depth(const struct stack *a, const struct stack *b);

/* The C or C++ library, the dynamic loader or the vDSO. */
bool is_system_library(const char *path);

bool backtrace_has_function(const struct stack *stack, const char *function);
