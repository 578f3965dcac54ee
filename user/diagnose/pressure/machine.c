#include "user/diagnose/limit/limit.h"
#include "user/diagnose/pressure/filling.h"
#include "user/diagnose/pressure/pressure.h"

void diagnose_machine_near_limit(const struct cgroup_watch *machine, const struct cgroup_pressure *pressure,
				 uint64_t own, struct finding *finding)
{
	diagnose_cgroup_near_limit(machine, pressure, own, finding);
	finding->cause = CAUSE_MACHINE_MEMORY;
	find_mechanism(&pressure->usage, pressure->unreclaimable, &finding->filling);
}
