/* Joins an OOM kill to the kernel's report of it. */
#include "user/diagnose/pressure/pressure.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/cgroup.h"
#include "user/host/proc.h"

/* The kernel logs its report just before it kills, and a group's members one after the other. */
#define SAME_OOM SECOND

/* The log has the cgroup as it was at the kill. Its files have it as it is now, without the victim. */
static struct oom_report read_oom_report(const struct watch *watch, const struct oom_kill_event *event)
{
	auto_free char *clean = text_clean_copy(event->limit_cgroup ?: "");
	struct oom_report report = {0};

	log_feed_read(watch->log, event->header.time_ns + LOG_CLOCK_ERROR);

	const struct oom_report *logged = log_feed_find_oom(watch->log, clean);

	if (logged && logged->latest_ns + SAME_OOM > event->header.time_ns)
		report = *logged;
	if (!report.usage.known && event->limit_cgroup &&
	    cgroup_read_usage(event->limit_cgroup, &report.usage)) {
		struct cgroup_usage *usage = &report.usage;

		usage->anon =
			smaller(usage->anon + event->anon,
				subtract_capped(event->limit, usage->file + usage->shmem + usage->kernel));
	}
	return report;
}

static void on_oom_kill(const struct watch *watch, struct process *process, const void *data)
{
	const struct oom_kill_event *event = data;

	if (process->death_told)
		return;

	struct finding finding = finding_about(process, event->header.time_ns);
	struct oom_report report = read_oom_report(watch, event);
	struct machine machine;

	proc_read_machine(&machine);
	diagnose_oom_kill(event, &machine, &report, &finding);
	if (finding.cause == CAUSE_CGROUP)
		finding.oom.setting = heap_setting_against(process, event->limit, event->anon);
	finding.stack = stack_ref(event->header.stack);
	publish_death(watch->publisher, process, &finding);
}

const struct watcher oom_kills_watcher = {.on = {[EVENT_OOM_KILL] = on_oom_kill}};
