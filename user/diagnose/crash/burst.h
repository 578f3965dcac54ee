/* Which of a thread's faults began its end. */
#pragma once

#include "user/model/process.h"

struct burst {
	const struct fault *first; /* NULL if the final signal was not seen */
	bool doubtful; /* some link rests on circumstances, not on a stack */
};

/* `status` is as wait(2) gives it. The faults' stacks must have been unwound. */
struct burst burst_ending_in(const struct process *process, int status);
