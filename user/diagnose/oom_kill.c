#include "user/diagnose/oom_kill.h"

#include "user/base/text.h"

void diagnose_oom_kill(const struct wire_oom_kill *kill, const struct machine *machine,
		       struct finding *finding)
{
	static const enum cause causes[] = {
		[OOM_GLOBAL] = CAUSE_GLOBAL,
		[OOM_CPUSET] = CAUSE_CPUSET,
		[OOM_MEMPOLICY] = CAUSE_MEMPOLICY,
		[OOM_CGROUP] = CAUSE_CGROUP,
	};
	struct oom_evidence *evidence = &finding->oom;

	finding->kind = KIND_OOM_KILL;
	finding->cause = kill->constraint < ARRAY_SIZE(causes) ? causes[kill->constraint] : CAUSE_UNKNOWN;
	finding->severity = SEVERITY_CRITICAL;
	finding->certain = !kill->inferred;
	finding->gaps |= kill->inferred ? GAP_INFERRED_LIMIT : 0;
	*evidence = (struct oom_evidence){
		.limit = finding->cause == CAUSE_GLOBAL && !kill->limit ? machine->ram_and_swap : kill->limit,
		.anon = kill->anon,
		.file = kill->file,
		.shmem = kill->shmem,
	};
	identity_set_task(&evidence->trigger, &kill->trigger);
	if (finding->cause == CAUSE_CGROUP) {
		auto_free char *path = path_from_wire(&kill->limit_cgroup);

		text_clean(evidence->limit_cgroup, sizeof(evidence->limit_cgroup), path, WIRE_PATH_SIZE);
	}
}
