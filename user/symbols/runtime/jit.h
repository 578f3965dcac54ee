/* Names for frames in code that has no file. */
#pragma once

#include "user/model/process.h"
#include "user/model/stack/stack.h"

/* The stack has its other names, or is NULL. */
bool jit_has_unnamed_frames(const struct stack *stack);

/*
 * Names what the process's perf map knows of, if it has one. Then drops the frames that
 * nothing vouches for.
 */
void jit_name_frames(const struct process *process, struct stack **stacks, size_t count);
