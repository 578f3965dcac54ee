/* Looks at what each traced process holds, at the moment that memory is short. */
#pragma once

#include "user/diagnose/pressure/filling.h"
#include "user/engine/tracker.h"

/* `cgroup` is NULL for the machine. Gains are from `since_ns` on, unless that is 0. `except` may be NULL. */
struct fillers read_fillers(const struct tracker *tracker, const char *cgroup, uint64_t since_ns,
			    const struct process *except);
