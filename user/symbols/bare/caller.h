/* For the worker: finds the caller of x86-64 code that has no unwind table, such as musl's. */
#pragma once

#include "user/symbols/bare/paths.h"

/* By the code up to its return, else by the frame pointer, else by a scan, which marks the cursor guessed. */
enum step bare_step(struct cursor *cursor, struct code *code);

/* The first of those alone. False leaves the cursor as it was. */
bool bare_follow(struct cursor *cursor, struct code *code);

/* Whether this is where a signal handler returns to. */
bool is_signal_return(struct code *code, uint64_t address);

/* From there to what the signal interrupted. */
enum step step_out_of_signal(struct cursor *cursor);
