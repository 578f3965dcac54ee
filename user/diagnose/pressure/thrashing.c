#include "user/diagnose/pressure/pressure.h"

/* A hard disk manages about a hundred a second. */
#define LEAST_FAULTS_PER_SECOND 10
#define LEAST_STALLED_PERCENT 50

/* With less, it is page cache that waits to be written, and the disk is what holds the thread up. */
#define LEAST_UNRECLAIMABLE_PERCENT 90

bool diagnose_thrashing(const struct reclaim_event *reclaim, const struct stall *stall,
			struct finding *finding)
{
	struct thrashing_evidence evidence = {
		.watched_ns = stall->elapsed_ns,
		.major_faults_per_second = per_second(stall->major_faults, stall->elapsed_ns),
		.stalled_percent = percent(stall->stalled_ns, stall->elapsed_ns),
		.resident = reclaim->resident,
		.limit = reclaim->limit,
		.charged = stall->charged,
		.is_throttled = reclaim->is_high && stall->charged > reclaim->limit &&
				percent(stall->unreclaimable, reclaim->limit) >= LEAST_UNRECLAIMABLE_PERCENT,
	};
	bool reads_back = evidence.major_faults_per_second >= LEAST_FAULTS_PER_SECOND &&
			  stall->refaults >= stall->major_faults / 2;

	if (evidence.stalled_percent < LEAST_STALLED_PERCENT || !(reads_back || evidence.is_throttled))
		return false;
	text_clean(evidence.limit_cgroup, sizeof(evidence.limit_cgroup), reclaim->limit_cgroup ?: "",
		   PATH_SIZE);
	finding->kind = KIND_THRASHING;
	finding->cause = reclaim->is_high ? CAUSE_MEMORY_HIGH : CAUSE_MAJOR_FAULTS;
	finding->severity = SEVERITY_WARNING;
	/* Outside a cgroup the refaults are the whole machine's. */
	finding->certain = reclaim->limit;
	finding->thrashing = evidence;
	return true;
}
