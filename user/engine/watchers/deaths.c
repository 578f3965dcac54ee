/* Remembers faults and signals until a process ends, and then tells of at most one death. */
#include <signal.h>

#include "user/diagnose/crash/crash.h"
#include "user/engine/complete.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/disk.h"
#include "user/host/proc.h"
#include "user/symbols/symbols.h"

/* An OOM daemon repeats its SIGTERM while it waits. */
#define SAME_SHUTDOWN (60 * SECOND)

#define OVERCOMMIT_STRICT 2

static void on_arrival(const struct watch *watch, struct process *process, const void *data)
{
	const struct arrival_event *event = data;

	/* For its death's sake, while its runtime's files are there. */
	if (event->arrival != ARRIVAL_FORKED && event->arrival != ARRIVAL_SHARED)
		(void)workload_named(&watch->publisher->containers, process->cgroup, false);
}

static void on_signal(const struct watch *watch, struct process *process, const void *data)
{
	const struct signal_event *event = data;
	struct stack *stack = some_stack(process, &event->header);

	if (event->header.stack && event->code != SEGV_ACCERR)
		symbols_prepare(process);
	process_add_fault(process, event, stack);
	stack_unref(stack);
}

static void on_resume(const struct watch *watch, struct process *process, const void *data)
{
	process_resume(process, data);
}

static void on_kill(const struct watch *watch, struct process *process, const void *data)
{
	const struct kill_event *event = data;
	struct finding finding = finding_about(process, event->header.time_ns);

	process_note_kill(process, event);
	if (event->number != SIGTERM)
		return;
	diagnose_kill(process, event, watch->tracker->processes, &finding);
	if (!finding.killed.memory_killer)
		return;
	if (!process->doom) {
		process->doom = fold_new(&finding);
		LL_PREPEND(process->folds, process->doom);
	} else if (finding.time_ns < process->doom->evidence_ns + SAME_SHUTDOWN) {
		process->doom->latest_ns = finding.time_ns;
		return;
	}
	process->doom->latest_ns = process->doom->evidence_ns = finding.time_ns;
	process->doom->finding.killed = finding.killed;
	/* It may let go of its memory as it shuts down. */
	add_holders(process, &process->doom->finding);
}

static void prepare_fault(const struct process *process, struct fault *fault)
{
	stack_unwind(fault->stack);
	fault_catch_up(fault, process->space);
	if (fault->signal.number == SIGBUS && fault->file)
		fault->disk_room = disk_room_of(fault->file, process);
	if (stack_was_refused(&fault->signal)) {
		struct machine machine;

		proc_read_machine(&machine);
		fault->is_overcommit_strict = machine.overcommit_mode == OVERCOMMIT_STRICT;
	}
}

static bool find_death(const struct watch *watch, struct process *process, const struct exit_event *exit,
		       struct finding *finding)
{
	struct fold *gpu_error = process->gpu.error_behind;

	for (size_t i = 0; i < process->fault_count; i++)
		prepare_fault(process, &process->faults[i]);
	if (diagnose_killed(process, exit, watch->tracker->processes, finding))
		return traces_named_processes(watch->settings) || killed_is_about_memory(process, finding);
	if (!diagnose_crash(process, exit, gpu_error, finding))
		return false;
	if (gpu_error && finding->caused_by == &gpu_error->finding)
		publish_gpu_error(watch, gpu_error);
	return traces_named_processes(watch->settings) || crash_is_about_memory(finding);
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct exit_event *exit = data;

	if ((exit->status || process->doom) && !process->death_told) {
		struct finding finding = finding_about(process, exit->header.time_ns);

		if (find_death(watch, process, exit, &finding))
			publish_death(watch->publisher, process, &finding);
		else
			finding_release(&finding);
	}
	publish_all_repeats(watch->publisher, process->folds, NULL, true);
}

const struct watcher deaths_watcher = {.on = {[EVENT_ARRIVAL] = on_arrival,
					      [EVENT_SIGNAL] = on_signal,
					      [EVENT_RESUME] = on_resume,
					      [EVENT_KILL] = on_kill,
					      [EVENT_EXIT] = on_process_exit}};
