/* Which of a thread's faults began its end. */
#pragma once

#include "user/model/process.h"

/*
 * The earliest fault of the burst that ended in signal `number`, or NULL if that signal was not
 * seen. The faults' stacks must have been unwound.
 */
const struct fault *burst_first_fault(const struct process *process, int number);
