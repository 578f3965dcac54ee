/* A process that the OOM killer ended, or that spends its time reading back what was just evicted. */
#pragma once

#include "user/model/finding/finding.h"
#include "user/model/space/cgroup_watch.h"

/* `logged` is what the kernel log or the cgroup says of the same kill; all zero if nothing. */
void diagnose_oom_kill(const struct oom_kill_event *kill, const struct machine *machine,
		       const struct oom_report *logged, struct finding *finding);

/* From the kernel's report alone. */
void diagnose_logged_oom_kill(const struct oom_report *report, struct finding *finding);

/* For a live trace, from a report in which the OOM killer found nobody that it may kill. */
void diagnose_oom_deadlock(const struct oom_report *report, const struct identity *stuck,
			   struct finding *finding);

/* Returns false for a thread that is getting on with its work, or reading data for the first time. */
bool diagnose_thrashing(const struct reclaim_event *reclaim, const struct stall *stall,
			struct finding *finding);

/* `own` is the anonymous and shared memory of the finding's process. */
void diagnose_machine_near_limit(const struct cgroup_watch *machine, const struct cgroup_pressure *pressure,
				 uint64_t own, struct finding *finding);

/* For a live trace, of a kill from before it. The finding points into the report. */
void diagnose_missed_oom_kill(const struct oom_report *report, struct finding *finding);
