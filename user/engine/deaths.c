/* The end of a process: at most one critical finding, and its summary. */
#include <signal.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/diagnose/crash/crash.h"
#include "user/diagnose/crash/killed.h"
#include "user/diagnose/pressure/oom_kill.h"
#include "user/engine/state.h"
#include "user/host/cgroup.h"
#include "user/host/disk.h"
#include "user/symbols/elf/unwind.h"

/* The kernel logs its report just before it kills, and a group's members one after the other. */
#define SAME_OOM SECOND

static bool has_summary(const struct engine *engine, const struct process *process)
{
	return traces_named_processes(engine) && (process->is_target || engine->output->shows_descendants);
}

static void tell_summary(struct engine *engine, struct process *process, struct process_summary summary)
{
	if (!sink_admits(engine->output->sink, process->is_target ? RANK_DEATH : RANK_REPORT))
		return;
	summary.process = process->identity;
	summary.workload = engine_workload(engine, process->cgroup, false);
	summary.death_told = process->death_told;
	engine_find_sites(process, RESOURCE_ADDRESSES, UINT64_MAX, 0, &summary.sites);
	engine->output->process(engine->output, &summary);
	sites_release(&summary.sites);
}

void engine_tell_survivor(struct engine *engine, struct process *process, bool asked)
{
	struct process_summary summary = {.time_ns = monotonic_ns()};
	struct fault_counts faults = {0};

	if (!(asked || has_summary(engine, process)) ||
	    !probes_totals(engine->probes, process->host_pid, &summary.totals))
		return;
	(void)proc_read_faults(process->proc_id, &faults);
	summary.totals.minor_faults = faults.minor;
	summary.totals.major_faults = faults.major;
	summary.totals.peak_resident = proc_peak_resident(process->proc_id);
	tell_summary(engine, process, summary);
}

static void prepare_fault(const struct process *process, struct fault *fault)
{
	stack_unwind(fault->stack);
	fault_catch_up(fault, process->space);
	if (fault->signal.number == SIGBUS && fault->file)
		fault->disk_room = disk_room_of(fault->file, process);
}

static bool find_death(struct engine *engine, struct process *process, const struct wire_exit *record,
		       struct finding *finding)
{
	if (!record->status || process->death_told)
		return false;
	/* An Xid that came before the death must be known before it. */
	engine_read_log(engine, record->header.time_ns + LOG_CLOCK_ERROR);
	for (size_t i = 0; i < process->fault_count; i++)
		prepare_fault(process, &process->faults[i]);
	if (diagnose_killed(process, record, finding))
		return traces_named_processes(engine) || killed_is_about_memory(process, finding);

	struct fold *gpu_error = engine_gpu_error_behind(engine, process, record);

	if (!diagnose_crash(process, record, gpu_error, finding))
		return false;
	if (gpu_error && finding->caused_by == &gpu_error->finding)
		engine_tell_gpu_error(engine, gpu_error);
	return traces_named_processes(engine) || crash_is_about_memory(finding);
}

static void tell_death(struct engine *engine, struct process *process, struct finding *death)
{
	struct fold *fold;

	LL_FOREACH(process->folds, fold)
		if (&fold->finding == death->caused_by)
			engine_tell_cause_of_death(engine, process, fold);
	engine_tell_repeats(engine, process, death, true);
	engine_publish(engine, process, death);
	deaths_add(&engine->metrics.deaths, death, wall_ns(death->time_ns));
	process->death_told = true;
}

void engine_on_exit(struct engine *engine, struct process *process, const struct wire_exit *record)
{
	process = engine_identify_exit(engine, process, record);

	struct finding finding = finding_about(process, &record->header);
	struct process *parent = process_find(engine->processes, process->parent_host_pid);
	int status = (int)record->status;

	if (parent && WIFSIGNALED(status)) {
		parent->child_signal = WTERMSIG(status);
		parent->child_death_ns = record->header.time_ns;
	}
	/* A GPU fault is read against the host's mappings too, which are about to go. */
	if (process->gpu.devices)
		engine_read_log(engine, record->header.time_ns + LOG_CLOCK_ERROR);
	engine_count_storms(engine, process);
	if (find_death(engine, process, record, &finding))
		tell_death(engine, process, &finding);
	finding_release(&finding);
	engine_tell_repeats(engine, process, NULL, true);
	engine_count_faults(engine, process,
			    (struct fault_counts){record->totals.minor_faults, record->totals.major_faults});
	if (has_summary(engine, process))
		tell_summary(engine, process,
			     (struct process_summary){.time_ns = record->header.time_ns,
						      .ended = true,
						      .status = status,
						      .totals = record->totals});
	engine_forget_storms(engine, process);
	/* An OOM victim can finish dying before its killer's record is sent, and that needs its history. */
	if (process->death_told || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		process_set_space(process, space_new(false));
	engine_retire(engine, process, record->header.time_ns);
	engine_trim_exited(engine);
}

/* The log has the cgroup as it was at the kill. Its files have it as it is now, without the victim. */
static struct oom_report read_oom_report(struct engine *engine, const struct wire_oom_kill *record)
{
	auto_free char *cgroup = path_from_wire(&record->limit_cgroup);
	auto_free char *clean = text_clean_copy(cgroup);
	struct oom_report report = {0};

	engine_read_log(engine, record->header.time_ns + LOG_CLOCK_ERROR);

	const struct oom_report *logged =
		engine_find_oom_report(engine, record->constraint == OOM_CGROUP ? clean : "");

	if (logged && logged->latest_ns + SAME_OOM > record->header.time_ns)
		report = *logged;
	if (!report.usage.known && record->constraint == OOM_CGROUP &&
	    cgroup_read_usage(cgroup, &report.usage)) {
		struct cgroup_usage *usage = &report.usage;

		usage->anon =
			smaller(usage->anon + record->anon,
				subtract_capped(record->limit, usage->file + usage->shmem + usage->kernel));
	}
	return report;
}

void engine_on_oom_kill(struct engine *engine, struct process *process, const struct wire_oom_kill *record,
			struct stack *stack)
{
	process = engine_identify(engine, process, &record->victim);

	struct finding finding = finding_about(process, &record->header);
	struct machine machine;

	if (process->death_told)
		return;

	struct oom_report report = read_oom_report(engine, record);

	proc_read_machine(&machine);
	diagnose_oom_kill(record, &machine, &report, &finding);
	finding.stack = stack_ref(stack);
	tell_death(engine, process, &finding);
	finding_release(&finding);
}
