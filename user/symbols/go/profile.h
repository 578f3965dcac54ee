/* Has the worker read the heap profile that a Go program's runtime keeps. */
#pragma once

#include "user/model/process.h"

/* Whether the code at that address is in a file that has Go's runtime. If so, it fills `heap->go`. */
bool go_profile_locate(struct process *process, uint64_t code_address);

/* Replaces `heap->profile`, and sets or clears GAP_NO_PROFILE. If it fails, the older profile stays. */
void go_profile_read(struct process *process);
