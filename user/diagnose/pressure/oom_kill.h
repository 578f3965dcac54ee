#pragma once

#include "user/model/finding/finding.h"

/* `logged` is what the kernel log or the cgroup says of the same kill; all zero if nothing. */
void diagnose_oom_kill(const struct oom_kill_event *kill, const struct machine *machine,
		       const struct oom_report *logged, struct finding *finding);

/* From the kernel's report alone. */
void diagnose_logged_oom_kill(const struct oom_report *report, struct finding *finding);
