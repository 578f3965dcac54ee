/* A death by another process's signal. */
#pragma once

#include "user/model/process.h"

/* Returns false, with the finding untouched, for any other ending. The faults' stacks must have been unwound.
 */
bool diagnose_killed(const struct process *process, const struct exit_event *exit, struct finding *finding);

/* Whether memory had a hand in it, without which a machine-wide trace keeps quiet. */
bool killed_is_about_memory(const struct process *process, const struct finding *finding);
