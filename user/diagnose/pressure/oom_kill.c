#include "user/diagnose/pressure/filling.h"
#include "user/diagnose/pressure/pressure.h"

static const enum cause causes[] = {
	[OOM_GLOBAL] = CAUSE_GLOBAL,
	[OOM_CPUSET] = CAUSE_CPUSET,
	[OOM_MEMPOLICY] = CAUSE_MEMPOLICY,
	[OOM_CGROUP] = CAUSE_CGROUP,
};

void diagnose_oom_kill(const struct oom_kill_event *kill, const struct machine *machine,
		       const struct oom_report *logged, struct finding *finding)
{
	struct oom_evidence *evidence = &finding->oom;

	/* No cgroup's counters can show that the shortage was on one node. */
	bool by_log =
		kill->inferred && (logged->constraint == OOM_CPUSET || logged->constraint == OOM_MEMPOLICY);
	enum oom_scope constraint = by_log ? logged->constraint : kill->constraint;

	finding->kind = KIND_OOM_KILL;
	finding->cause = constraint < ARRAY_SIZE(causes) ? causes[constraint] : CAUSE_UNKNOWN;
	finding->severity = SEVERITY_CRITICAL;
	finding->certain = !kill->inferred;
	finding->gaps |= kill->inferred && !by_log ? GAP_INFERRED_LIMIT : 0;
	*evidence = (struct oom_evidence){
		.limit = finding->cause == CAUSE_GLOBAL && !kill->limit ? machine->ram_and_swap : kill->limit,
		.anon = kill->anon,
		.file = kill->file,
		.shmem = kill->shmem,
		.whole_group = kill->whole_group,
		.bystander = kill->bystander,
		.huge_looked = kill->huge_looked,
		.huge_sparse = kill->huge_sparse,
		.extras = {.has_sizes = true, .page_tables = kill->page_tables},
	};
	/* Of a group's members, the report describes only the first. */
	if (!kill->bystander) {
		evidence->extras.victim_score_adj = logged->extras.victim_score_adj;
		evidence->extras.victim_swapped = logged->extras.victim_swapped;
		evidence->extras.by_allocating_task = logged->extras.by_allocating_task;
	}
	identity_set_task(&evidence->trigger, &kill->trigger);
	if (finding->cause == CAUSE_CGROUP) {
		text_clean(evidence->limit_cgroup, sizeof(evidence->limit_cgroup), kill->limit_cgroup,
			   PATH_SIZE);
		evidence->usage = logged->usage;
	} else if (finding->cause == CAUSE_GLOBAL) {
		evidence->usage = logged->usage;
		evidence->extras.ram = logged->extras.ram;
		evidence->extras.huge_pages = logged->extras.huge_pages;
		evidence->extras.unaccounted = logged->extras.unaccounted;
	}
	find_mechanism_of_kill(finding);
}

/* Before Linux 5.0 a shortage on some nodes is worded like one of the whole machine. */
static enum cause logged_cause(const struct oom_report *report)
{
	if (!report->has_constraint || report->extras.by_request ||
	    (report->extras.much_free && !report->constraint_stated))
		return CAUSE_UNKNOWN;
	return causes[report->constraint];
}

void diagnose_logged_oom_kill(const struct oom_report *report, struct finding *finding)
{
	const struct oom_report_extras *extras = &report->extras;

	*finding = (struct finding){
		.kind = KIND_OOM_KILL,
		.cause = logged_cause(report),
		.severity = SEVERITY_CRITICAL,
		.certain = !extras->much_free &&
			   (report->constraint_stated ||
			    (report->has_constraint && report->limit && report->usage.known)),
		.count = 1,
		.time_ns = report->place.time_ns,
		.place = report->place,
		.process = report->victim,
	};
	finding->oom = (struct oom_evidence){
		.limit = report->limit,
		.anon = report->anon,
		.file = report->file,
		.shmem = report->shmem,
		.trigger = report->trigger,
		.whole_group = report->whole_group,
		.bystander = report->bystander,
		.cut_short = !report->killed && !extras->nobody_killable && !extras->already_exiting &&
			     !extras->panicked,
		.usage = report->usage,
		.extras = report->extras,
	};
	set_text(finding->oom.limit_cgroup, "%s", report->limit_cgroup);
	finding->gaps = finding->oom.cut_short ? GAP_CUT_SHORT : !report->trigger.comm[0] ? GAP_NO_REPORT : 0;

	struct fillers others = {0};

	fillers_add_logged(&others, extras, extras->has_sizes ? report->victim.pid : 0);
	blame_fillers(&others, finding);
	free(others.each);
	find_mechanism_of_kill(finding);
}

void diagnose_oom_deadlock(const struct oom_report *report, const struct identity *stuck,
			   struct finding *finding)
{
	diagnose_logged_oom_kill(report, finding);
	finding->place = (struct log_place){0};
	finding->process = *stuck;
	finding->gaps = 0;
}

void diagnose_missed_oom_kill(const struct oom_report *report, struct finding *finding)
{
	diagnose_logged_oom_kill(report, finding);
	finding->place = (struct log_place){0};
	finding->process.cgroup = report->extras.cgroup[0] ? report->extras.cgroup : NULL;
	finding->gaps |= GAP_NOT_RUNNING;
	finding->has_own_sites = true;
}
