/* Joins an OOM kill to the kernel's report of it, and finds out who filled the memory. */
#include "user/diagnose/pressure/pressure.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/engine/complete.h"
#include "user/engine/fillers.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/cgroup.h"
#include "user/host/machine_memory.h"
#include "user/host/proc.h"

/* The kernel logs its report just before it kills, and a group's members one after the other. */
#define SAME_OOM SECOND

/* A process that cannot be killed runs into the OOM killer again and again. */
#define SAME_DEADLOCK (600 * SECOND)
#define DEADLOCKS 16

struct deadlock {
	uint64_t cgroup_hash;
	uint64_t told_ns;
};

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
	if (!report.usage.known && !event->limit_cgroup) {
		struct cgroup_pressure pressure;

		report.extras.ram = machine_read_pressure(&pressure);
		report.usage = pressure.usage;
		report.usage.anon =
			smaller(report.usage.anon + event->anon,
				subtract_capped(report.extras.ram, report.usage.shmem + report.usage.kernel));
	}
	return report;
}

/* The log's pids are the host's. */
static void translate_pids(const struct watch *watch, struct filling *filling)
{
	for (struct filler *filler = filling->by; filler < filling->by + FILLERS; filler++) {
		const struct process *process = process_find(watch->tracker->processes, filler->host_pid);

		filler->pid = process				     ? process->identity.pid
			      : probes_sees_host_pids(watch->probes) ? filler->host_pid
								     : 0;
	}
}

static void find_fillers(const struct watch *watch, struct process *victim,
			 const struct oom_kill_event *event, const struct oom_report *report,
			 struct finding *finding)
{
	struct filling *filling = &finding->filling;
	uint64_t level_ns =
		growth_level_since(&victim->growth, event->anon + event->shmem, event->header.time_ns);
	/* The rest of a group is dying too. */
	struct fillers others = event->bystander
					? (struct fillers){0}
					: read_fillers(watch->tracker, event->limit_cgroup, level_ns, victim);
	struct process *copier = find_sampled_mechanism(watch->tracker->processes, victim, finding);

	if (!report->killed)
		finding->oom.extras.victim_score_adj = proc_oom_score_adj(victim->proc_id);
	fillers_add_logged(&others, &report->extras, victim->host_pid);
	blame_fillers(&others, finding);
	free(others.each);
	translate_pids(watch, filling);

	struct process *culprit = process_find(watch->tracker->processes, filling->by->host_pid);

	if (copier) {
		filling->passed_over = SPARED_NOBODY;
		add_touchers(copier, TOUCH_REWRITE, filling->forked_ns, finding);
	} else if (filling->passed_over && culprit && !culprit->exited_ns && !filling->by->processes) {
		auto_free char *keeper = name_main_keeper(culprit);

		set_text(filling->keeper, "%s", keeper ?: "");
	}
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
	find_fillers(watch, process, event, &report, &finding);
	finding.stack = stack_ref(event->header.stack);
	publish_death(watch->publisher, process, &finding);
}

static bool is_new_deadlock(struct deadlock *deadlocks, const struct oom_report *report)
{
	struct deadlock *oldest = deadlocks;
	uint64_t hash = 1;

	for (const char *letter = report->limit_cgroup; *letter; letter++)
		hash = hash_mix(hash, (unsigned char)*letter);
	for (struct deadlock *each = deadlocks; each < deadlocks + DEADLOCKS; each++) {
		if (each->cgroup_hash == hash && report->latest_ns < each->told_ns + SAME_DEADLOCK)
			return false;
		oldest = each->told_ns < oldest->told_ns ? each : oldest;
	}
	*oldest = (struct deadlock){hash, report->latest_ns};
	return true;
}

/* Nobody is marked then, so only the log tells of it. The finding is about the biggest of those that are
 * traced. */
static void look_for_deadlock(const struct watch *watch, struct process *process, const void *data)
{
	const struct oom_report *report = log_feed_find_deadlock(watch->log);

	if (!report)
		return;
	for (size_t i = 0; !process && i < OOM_BIGGEST_TASKS; i++)
		process =
			tracker_find_logged(watch->tracker, report->extras.biggest[i].pid, report->latest_ns);
	if (!process)
		process = tracker_find_logged(watch->tracker, report->trigger.tid, report->latest_ns);
	/* One whose call was refused instead, and that died of it, is not stuck. */
	if (!process || process->death_told || !is_new_deadlock(watch->state, report))
		return;

	struct finding finding;

	diagnose_oom_deadlock(report, &process->identity, &finding);
	translate_pids(watch, &finding.filling);
	publish(watch->publisher, process, &finding);
}

const struct watcher oom_kills_watcher = {{[EVENT_OOM_KILL] = on_oom_kill,
					   [EVENT_SECOND] = look_for_deadlock,
					   [EVENT_TRACE_ENDS] = look_for_deadlock},
					  .state_size = DEADLOCKS * sizeof(struct deadlock)};
