/* Why a process died, and which failed call or GPU fault led there. */
#pragma once

#include "user/base/units.h"
#include "user/model/process.h"

/* A library that fails one call tries its fallbacks, or reports the failure, at once. */
#define ONE_ATTEMPT (500 * MILLISECOND)

/* A program hears of a GPU fault only at its next call to the driver. */
#define GPU_FAULT_TO_DEATH (10 * SECOND)

/* Returns false for an ending that is no crash. The faults' stacks must have been unwound. */
bool diagnose_crash(const struct process *process, const struct wire_exit *exit, struct finding *finding);

/* Whether memory had a hand in it, without which a machine-wide trace keeps quiet. */
bool crash_is_about_memory(const struct finding *finding);
