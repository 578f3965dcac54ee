/* Reads a Go program's heap profile into the model, while the process is there to be read. */
#pragma once

#include "user/model/process.h"

bool go_profile_is_readable(const struct process *process);

/* Returns how long it took. */
uint64_t go_profile_take(struct process *process);

/* For a finding that is about to be told. Does nothing if it has just been read. */
void go_profile_refresh(struct process *process);
