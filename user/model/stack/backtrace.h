/* Picks out the part of a named stack that a reader cares about. */
#pragma once

#include "user/model/stack/stack.h"

/*
 * The first name outside the C, C++, Rust and CUDA libraries, which only carry out what they are asked.
 * The innermost if there is no other; NULL for no stack. `depth` limits the frames considered.
 */
const struct frame_name *backtrace_culprit(const struct stack *stack, size_t depth);

/* How many innermost frames of two stacks read alike: the same function and line. 0 if either is NULL. */
size_t backtrace_shared_depth(const struct stack *a, const struct stack *b);

/* One of those that backtrace_culprit() passes over. */
bool is_system_frame(const struct frame_name *name);

/* The C or C++ library, the dynamic loader or the vDSO. */
bool is_system_library(const char *path);

bool backtrace_has_function(const struct stack *stack, const char *function);
