/* The one way in to unwinding and naming. elf/ has native code, and runtime/ a file for each language. */
#pragma once

#include "user/model/process.h"
#include "user/symbols/elf/native.h"

/* Unwinds the stacks that origin_stack() chooses among. */
void origin_unwind(const struct origin *origin);

/* Opens what a runtime keeps beside the process. That must be done while its root is still there. */
void symbols_prepare(struct process *process);

/* Unwinds and names some stacks of one process. Any may be NULL. */
void symbols_name(struct process *process, struct stack **stacks, size_t count);

/* Drops all that is only remembered, and closes the files that nothing maps. */
void symbols_forget(void);
