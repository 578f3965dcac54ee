/* Names for frames in code that has no file. */
#pragma once

#include "user/model/stack.h"

/* The stack has its other names, or is NULL. */
bool jit_has_unnamed_frames(const struct stack *stack);

/*
 * Names what the perf map knows of, which is untrusted and may be -1. Then drops the frames that
 * nothing vouches for.
 */
void jit_name_frames(int perf_map, struct stack **stacks, size_t count);
