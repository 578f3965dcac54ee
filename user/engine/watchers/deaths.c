/* Remembers faults and signals until a process ends, and then tells of at most one death. */
#include <signal.h>

#include "user/diagnose/crash/crash.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/disk.h"
#include "user/symbols/symbols.h"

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
	process_note_kill(process, data);
}

static void prepare_fault(const struct process *process, struct fault *fault)
{
	stack_unwind(fault->stack);
	fault_catch_up(fault, process->space);
	if (fault->signal.number == SIGBUS && fault->file)
		fault->disk_room = disk_room_of(fault->file, process);
}

static bool find_death(const struct watch *watch, struct process *process, const struct exit_event *exit,
		       struct finding *finding)
{
	struct fold *gpu_error = process->gpu.error_behind;

	for (size_t i = 0; i < process->fault_count; i++)
		prepare_fault(process, &process->faults[i]);
	if (diagnose_killed(process, exit, finding))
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

	if (exit->status && !process->death_told) {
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
