#include "user/diagnose/pressure/pressure.h"

/* A hard disk manages about a hundred a second. */
#define LEAST_FAULTS_PER_SECOND 10
#define LEAST_STALLED_PERCENT 50

bool diagnose_thrashing(const struct reclaim_event *reclaim, const struct stall *stall,
			struct finding *finding)
{
	struct thrashing_evidence evidence = {
		.watched_ns = stall->elapsed_ns,
		.major_faults_per_second = per_second(stall->major_faults, stall->elapsed_ns),
		.stalled_percent = percent(stall->stalled_ns, stall->elapsed_ns),
		.resident = reclaim->resident,
		.limit = reclaim->limit,
	};

	if (evidence.major_faults_per_second < LEAST_FAULTS_PER_SECOND ||
	    evidence.stalled_percent < LEAST_STALLED_PERCENT || stall->refaults < stall->major_faults / 2)
		return false;
	text_clean(evidence.limit_cgroup, sizeof(evidence.limit_cgroup), reclaim->limit_cgroup ?: "",
		   PATH_SIZE);
	finding->kind = KIND_THRASHING;
	finding->cause = CAUSE_MAJOR_FAULTS;
	finding->severity = SEVERITY_WARNING;
	/* Outside a cgroup the refaults are the whole machine's. */
	finding->certain = reclaim->limit;
	finding->thrashing = evidence;
	return true;
}
