#include "user/diagnose/pressure/thrashing.h"

#include "user/base/units.h"

/* A hard disk manages about a hundred a second. */
#define LEAST_FAULTS_PER_SECOND 10
#define LEAST_STALLED_PERCENT 50

bool diagnose_thrashing(const struct wire_reclaim *reclaim, const struct stall *stall,
			struct finding *finding)
{
	if (per_second(stall->major_faults, stall->elapsed_ns) < LEAST_FAULTS_PER_SECOND ||
	    percent(stall->stalled_ns, stall->elapsed_ns) < LEAST_STALLED_PERCENT ||
	    stall->refaults < stall->major_faults / 2)
		return false;
	finding->kind = KIND_THRASHING;
	finding->cause = CAUSE_MAJOR_FAULTS;
	finding->severity = SEVERITY_WARNING;
	/* Outside a cgroup the refaults are the whole machine's. */
	finding->certain = reclaim->limit;
	finding->thrashing = (struct thrashing_evidence){
		.stall = *stall, .resident = reclaim->resident, .limit = reclaim->limit};
	if (reclaim->limit)
		clean_path_from_wire(finding->thrashing.limit_cgroup, sizeof(finding->thrashing.limit_cgroup),
				     &reclaim->limit_cgroup);
	return true;
}
