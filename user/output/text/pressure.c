/* The rows for what a shortage of RAM leads to: OOM kills, other killers, and thrashing. */
#include "user/base/text.h"
#include "user/model/stack/backtrace.h"
#include "user/output/text/page.h"

#define SHOWN_TASKS 3

static void add_cgroup(struct page *page, uint64_t limit, const char *cgroup,
		       const struct cgroup_usage *usage)
{
	if (cgroup[0] && !limit)
		page_row(page, "Limit", "on cgroup %s", cgroup);
	else if (cgroup[0])
		page_row(page, "Limit", "%s on cgroup %s", BYTES(limit), cgroup);
	if (usage->known)
		page_row(page, "Filled by", "%s anonymous, %s tmpfs and shared, %s files, %s kernel",
			 BYTES(usage->anon), BYTES(usage->shmem), BYTES(usage->file), BYTES(usage->kernel));
}

void page_filling_cgroup(struct page *page, const struct finding *finding)
{
	add_cgroup(page, finding->limit.limit, finding->limit.cgroup, &finding->limit.cgroup_usage);
	page_sites(page, "Touched", &finding->sites, false);
}

void page_killed(struct page *page, const struct finding *finding)
{
	const struct killed_evidence *killed = &finding->killed;

	if (killed->cgroup_limit)
		page_row(page, "Resident", "%s, under a cgroup limit of %s", BYTES(killed->resident),
			 BYTES(killed->cgroup_limit));
	else
		page_row(page, "Resident", "%s", BYTES(killed->resident));
	page_sites(page, "Touched", &finding->sites, false);
}

void page_thrashing(struct page *page, const struct finding *finding)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;
	const struct stall *stall = &thrashing->stall;

	add_cgroup(page, thrashing->limit, thrashing->limit_cgroup, &thrashing->usage);
	page_row(page, "Stalled", "%u%% of the last %s, on %s major faults a second",
		 percent(stall->stalled_ns, stall->elapsed_ns), DURATION(stall->elapsed_ns),
		 COUNT(per_second(stall->major_faults, stall->elapsed_ns)));
	page_row(page, "", "in %s", backtrace_line(finding->stack, STACK_MAX_DEPTH, false).text);
	page_sites(page, "Touched", &finding->sites, false);
}

static void add_tasks(struct page *page, const struct oom_report_extras *extras)
{
	char row[512] = "";

	for (size_t i = 0; i < smaller(extras->task_count, SHOWN_TASKS); i++)
		add_text(row, "%s%s[%u] %s", i ? ", " : "", extras->biggest[i].comm, extras->biggest[i].pid,
			 BYTES(extras->biggest[i].resident));
	if (extras->task_count > SHOWN_TASKS)
		add_text(row, ", of %s tasks", COUNT(extras->task_count));
	page_prose(page, "Biggest", row);
}

void page_oom_kill(struct page *page, const struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	const struct identity *trigger = &oom->trigger;
	const char *cgroup = finding->process.cgroup;

	if (cgroup && cgroup[1] && finding_is_from_log(finding) && !finding->workload.container_id[0] &&
	    strcmp(cgroup, oom->limit_cgroup) != 0)
		page_row(page, "Cgroup", "%s", cgroup);
	if (!oom->limit_cgroup[0] && oom->limit && finding->cause != CAUSE_CGROUP)
		page_row(page, "Limit", "%s of RAM and swap%s", BYTES(oom->limit),
			 finding->cause == CAUSE_CPUSET || finding->cause == CAUSE_MEMPOLICY
				 ? " on those nodes"
				 : "");
	add_cgroup(page, oom->limit, oom->limit_cgroup, &oom->usage);
	if (oom->usage.known && percent(oom->extras.huge_pages + oom->extras.unaccounted, oom->limit) >= 10)
		page_row(page, "", "%s huge pages, %s unaccounted for", BYTES(oom->extras.huge_pages),
			 BYTES(oom->extras.unaccounted));
	if (!finding_is_from_log(finding) || oom->extras.has_sizes)
		page_row(page, "Victim", "%s anonymous, %s files, %s shared", BYTES(oom->anon),
			 BYTES(oom->file), BYTES(oom->shmem));
	add_tasks(page, &oom->extras);
	page_sites(page, "Touched", &finding->sites, false);
	if (trigger->comm[0] && (!trigger->host_pid || trigger->host_pid != finding->process.host_pid))
		page_row(page, "Trigger", "%s asked for the memory that was not there", LABEL(trigger));
	else if (finding->stack)
		page_row(page, "Trigger", "itself, in %s",
			 backtrace_line(finding->stack, STACK_MAX_DEPTH, false).text);
}
