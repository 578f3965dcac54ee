/* Has the worker look at a runtime that a process has loaded. */
#pragma once

#include "user/model/process.h"

/* Whether a mapping of code is worth inspecting: one of a runtime's usual files, or of a large program. */
bool may_be_runtime(const struct process *process, const struct code_range *range);

/* False if the file cannot be read, or the range is not where its code begins. Leaves the build's id 0. */
bool runtime_inspect(const struct process *process, const struct code_range *range,
		     struct runtime_build *build);

/* Brings the reading of its known runtime up to date. False if that runtime has nothing to read. */
bool runtime_read(const struct process *process, struct runtime_reading *reading);

/* Whether its runtime is a known one whose heap can be walked. */
bool runtime_has_census(const struct process *process);

/* Only for such a process. False if it found nothing. Leaves the times 0. */
bool runtime_census(const struct process *process, struct census *census);
