/* What was in the way of a failed call, but cannot be read by a probe. */
#pragma once

#include "user/model/process.h"

/* Fills in the sysctls and the program's size, for the kinds of failure that turn on them. */
void obstacles_complete(struct failure_event *failure, const struct process *process);
