/* Takes the census of a process's heap, and keeps it in the model. */
#pragma once

#include "user/model/process.h"

/* Whether it still runs, with a runtime whose heap can be walked. */
bool census_is_possible(const struct process *process);

/* The older one stays if this fails, or finds fewer than `least_bytes`. Returns how long it took. */
uint64_t census_take(struct process *process, uint64_t least_bytes);

/* For a finding that is about to be told. Does nothing if there has just been one. */
void census_refresh(struct process *process, bool was_refused);
