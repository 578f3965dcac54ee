#include "user/engine/tracker.h"

#include <signal.h>

#include "user/symbols/symbols.h"

#define EXITED_PROCESSES_CAP 4096
#define EXITED_LIFETIME (5 * SECOND)

/* Each is a trip to the worker, so the processes of a crowd take turns. */
#define PREPARED_A_SECOND 256

/* The driver can take long to tear a faulted context down, and logs Xids meanwhile. */
#define GPU_USER_LIFETIME (30 * SECOND)

void tracker_enlist_gpu_user(struct tracker *tracker, struct process *process, uint64_t devices)
{
	if (!process->gpu.prev)
		DL_APPEND2(tracker->gpu_users, process, gpu.prev, gpu.next);
	process->gpu.devices |= devices;
}

static void forget_gpu_user(struct tracker *tracker, struct process *process)
{
	if (process->gpu.prev)
		DL_DELETE2(tracker->gpu_users, process, gpu.prev, gpu.next);
	gpu_ranges_clear(&process->gpu.ranges);
	free(process->gpu.context);
	process->gpu = (struct gpu_use){0};
}

void tracker_enlist_runtime_user(struct tracker *tracker, struct process *process)
{
	if (!process->earlier_runtime_user)
		DL_APPEND2(tracker->runtime_users, process, earlier_runtime_user, later_runtime_user);
}

static bool is_at_full_detail(const struct tracker *tracker)
{
	return tracker->settings->probes.detail == DETAIL_FULL;
}

static void remove_process(struct tracker *tracker, struct process *process)
{
	forget_gpu_user(tracker, process);
	if (process->earlier_runtime_user)
		DL_DELETE2(tracker->runtime_users, process, earlier_runtime_user, later_runtime_user);
	close_descriptor(&process->perf_map);
	if (process->exited_ns) {
		DL_DELETE2(tracker->exited, process, earlier_exit, later_exit);
		tracker->exited_processes--;
	} else {
		tracker->live_processes--;
	}
	process_remove(&tracker->processes, process);
}

static void retire(struct tracker *tracker, struct process *process, uint64_t time_ns)
{
	if (process->exited_ns)
		return;
	process->exited_ns = time_ns;
	close_descriptor(&process->perf_map);
	tracker->live_processes--;
	tracker->exited_processes++;
	DL_APPEND2(tracker->exited, process, earlier_exit, later_exit);
}

static void trim_exited(struct tracker *tracker)
{
	while (tracker->exited_processes > EXITED_PROCESSES_CAP)
		remove_process(tracker, tracker->exited);
}

static struct process *add(struct tracker *tracker, uint32_t host_pid)
{
	struct process *process = process_add(&tracker->processes, host_pid, is_at_full_detail(tracker));

	tracker->live_processes++;
	tracker->seen_processes++;
	return process;
}

static void on_detail(struct tracker *tracker, struct process *process, const struct detail_event *event)
{
	/* Another process that shares the memory was first. */
	if (event->full && process->space->tracked)
		return;
	space_set_tracked(process->space, event->full);
	if (event->full)
		process->found_running = process->needs_listing = tracker->some_need_listing = true;
}

static void inherit(struct tracker *tracker, struct process *child, const struct arrival_event *event)
{
	struct process *parent = process_find(tracker->processes, event->forker_host_pid);

	if (!parent || parent->exited_ns) {
		child->needs_listing = tracker->some_need_listing = true;
		return;
	}
	process_set_space(child, event->arrival == ARRIVAL_SHARED
					 ? space_ref(parent->space)
					 : space_fork(parent->space, is_at_full_detail(tracker)));
	process_set_exe(child, parent->exe);
	process_inherit_ancestry(child, parent);
}

static void start_from_present(struct tracker *tracker, struct process *process,
			       const struct arrival_event *event)
{
	process->predates_trace = process->found_running = process->space->partial_history = true;
	process->gpu.ranges.partial =
		event->gpu_devices & (GPU_DEVICE_UVM | GPU_DEVICE_UNSURE) || event->arrival == ARRIVAL_UPDATE;
	if (event->gpu_devices)
		tracker_enlist_gpu_user(tracker, process, event->gpu_devices);
	for (size_t i = 0; i < tracker->settings->pid_count; i++)
		process->is_target |= tracker->settings->pids[i] == process->identity.pid;
	if (event->arrival == ARRIVAL_FOUND)
		mappings_list(&tracker->files, process);
	else if (event->mappings > LISTED_MAPPINGS_CAP)
		process->needs_listing = tracker->some_need_listing = true;
}

static void begin_program(struct tracker *tracker, struct process *process)
{
	tracker->program_ends(process, tracker->context);
	forget_gpu_user(tracker, process);
	close_descriptor(&process->perf_map);
	process_set_exe(process, NULL);
	process_set_space(process, space_new(is_at_full_detail(tracker)));
	process->predates_trace = process->found_running = process->needs_listing = false;
}

static void notice_loss(struct tracker *tracker, struct process *process, const struct event *event)
{
	if (event->lost == process->lost)
		return;
	process->lost = event->lost;
	process->space->has_gaps = process->gpu.ranges.partial = true;
	process->needs_listing = tracker->some_need_listing = true;
}

/* An exec by a thread hands the leader's start time on, so that is no exception. */
static bool pid_was_reused(const struct process *process, const struct task_ids *task)
{
	return process->start_ns && process->start_ns != task->start_ns;
}

static bool exec_was_lost(const struct process *process, uint32_t image_id)
{
	return process->image_id && image_id && process->image_id != image_id;
}

/* For a process whose fork was lost: its parent has the same code, unless either has called exec since. */
static void borrow_code(struct tracker *tracker, struct process *child, uint32_t parent_host_pid)
{
	struct process *parent = process_find(tracker->processes, parent_host_pid);

	if (!parent || !child->image_id || parent->image_id != child->image_id || child->space->code)
		return;
	child->space->code = code_map_ref(parent->space->code);
	process_set_exe(child, parent->exe);
}

static struct process *on_arrival(struct tracker *tracker, const struct arrival_event *event)
{
	struct process *process = process_find(tracker->processes, event->task.host_pid);

	if (process && pid_was_reused(process, &event->task)) {
		tracker->program_ends(process, tracker->context);
		remove_process(tracker, process);
		process = NULL;
	}
	process = process ?: add(tracker, event->task.host_pid);

	bool known = process->start_ns;
	bool missed_exec = event->arrival != ARRIVAL_EXEC && exec_was_lost(process, event->image_id);

	process_describe(process, event);
	if (event->arrival == ARRIVAL_EXEC || missed_exec)
		begin_program(tracker, process);
	else if (event->arrival == ARRIVAL_FORKED || event->arrival == ARRIVAL_SHARED)
		inherit(tracker, process, event);
	else if (!known)
		start_from_present(tracker, process, event);
	/* Its arrival was lost, and a finding may be about to need its mappings. */
	if (missed_exec || (!known && event->arrival == ARRIVAL_UPDATE)) {
		process->space->has_gaps = true;
		borrow_code(tracker, process, event->parent_host_pid);
		mappings_list(&tracker->files, process);
	}
	/* A process that has been quiet since a loss sends no record that would show it. */
	if (event->arrival == ARRIVAL_FOUND)
		notice_loss(tracker, process, &event->header);
	return process;
}

/* This and the next return the process that a death is about: after a loss, that can be another than
 * `process`. */
static struct process *identify(struct tracker *tracker, struct process *process, const struct task_ids *task)
{
	if (pid_was_reused(process, task)) {
		struct kill_event kill = process->kill;

		tracker->program_ends(process, tracker->context);
		remove_process(tracker, process);
		process = add(tracker, task->host_pid);
		if (kill.header.time_ns > task->start_ns)
			process->kill = kill;
	}
	process->space->has_gaps |= !process->start_ns;
	process->start_ns = task->start_ns;
	identity_set_task(&process->identity, task);
	return process;
}

static struct process *identify_exit(struct tracker *tracker, struct process *process,
				     const struct exit_event *event)
{
	if (process->image_id == event->image.id && !pid_was_reused(process, &event->task))
		return identify(tracker, process, &event->task);

	/* Its fork or exec was lost, so its faults were read against the mappings of another program. */
	auto_free struct fault *misread = process->faults;
	size_t count = process->fault_count;

	process->faults = NULL;
	process->fault_count = 0;
	process = identify(tracker, process, &event->task);
	if (exec_was_lost(process, event->image.id))
		begin_program(tracker, process);
	process->image_id = event->image.id;
	process->identity.bits = event->image.bits;
	process->parent_host_pid = process->parent_host_pid ?: event->parent_host_pid;
	process->space->has_gaps = true;
	borrow_code(tracker, process, event->parent_host_pid);
	for (size_t i = 0; i < count; i++) {
		if (misread[i].signal.header.time_ns > event->task.start_ns)
			process_reread_fault(process, &misread[i]);
		fault_release(&misread[i]);
	}
	return process;
}

struct process *tracker_receive(struct tracker *tracker, const struct event *event)
{
	const void *whole = event;

	if (event->kind == EVENT_ARRIVAL)
		return on_arrival(tracker, whole);

	/* A process whose arrival was lost is made up here, and named by its next record. */
	struct process *process =
		process_find(tracker->processes, event->host_pid) ?: add(tracker, event->host_pid);

	if (event->stack)
		stack_bind(event->stack, process->space->code, &process->routines);
	if (event->kind < EVENT_PART)
		notice_loss(tracker, process, event);
	if (event->kind == EVENT_MAPPING)
		mappings_add(&tracker->files, process, whole);
	else if (event->kind == EVENT_DETAIL)
		on_detail(tracker, process, whole);
	else if (event->kind == EVENT_OOM_KILL)
		return identify(tracker, process, &((const struct oom_kill_event *)whole)->victim);
	return event->kind == EVENT_EXIT ? identify_exit(tracker, process, whole) : process;
}

void tracker_bury(struct tracker *tracker, struct process *process, const struct exit_event *exit)
{
	struct process *parent = process_find(tracker->processes, process->parent_host_pid);
	int signal = ending_of(exit->status).signal;

	if (parent && signal) {
		parent->child_signal = signal;
		parent->child_death_ns = exit->header.time_ns;
	}
	tracker->program_ends(process, tracker->context);
	/* An OOM victim can finish dying before its killer's record is sent, and that needs its history. */
	if (process->death_told || signal != SIGKILL)
		process_set_space(process, space_new(false));
	retire(tracker, process, exit->header.time_ns);
	trim_exited(tracker);
}

void tracker_list_again(struct tracker *tracker)
{
	for (struct process *process = tracker->processes; process && tracker->some_need_listing;
	     process = process->hh.next)
		if (process->needs_listing && !process->exited_ns)
			mappings_list(&tracker->files, process);
	tracker->some_need_listing = false;
}

/*
 * An exit may never come: it was lost, or late news has brought a process back. One that is only on its way
 * has arrived by the next look.
 */
static void check_still_traced(struct tracker *tracker, struct process *process, bool in_doubt, uint64_t now)
{
	struct process_totals totals;

	if (process->missing) {
		tracker->program_ends(process, tracker->context);
		retire(tracker, process, now);
	} else if (in_doubt || !process->image_id) {
		process->missing = !probes_totals(tracker->files.probes, process->host_pid, &totals);
	}
}

void tracker_tend(struct tracker *tracker, bool caught_up, bool after_loss, uint64_t now)
{
	uint64_t shifts = 1 + tracker->live_processes / PREPARED_A_SECOND, shift = tracker->tendings++;
	struct process *process, *next;

	HASH_ITER(hh, tracker->processes, process, next) {
		if (traces_named_processes(tracker->settings) && !process->exited_ns && shift++ % shifts == 0)
			symbols_prepare(process);
		if (process->exited_ns &&
		    now > process->exited_ns + (process->gpu.devices ? GPU_USER_LIFETIME : EXITED_LIFETIME)) {
			tracker->program_ends(process, tracker->context);
			remove_process(tracker, process);
		} else if (!process->exited_ns && caught_up) {
			check_still_traced(tracker, process, after_loss, now);
		}
	}
	trim_exited(tracker);
}

struct process *tracker_find_logged(const struct tracker *tracker, uint32_t host_pid, uint64_t time_ns)
{
	struct process *process = host_pid ? process_find(tracker->processes, host_pid) : NULL;

	return process && process->start_ns <= time_ns + LOG_CLOCK_ERROR ? process : NULL;
}

void tracker_init(struct tracker *tracker, const struct trace_settings *settings,
		  program_end_handler *program_ends, void *context)
{
	*tracker = (struct tracker){settings, program_ends, context, .files.binaries.close = elf_file_close,
				    .nobody = {.perf_map = -1, .space = space_new(false)}};
}

void tracker_release(struct tracker *tracker)
{
	while (tracker->processes)
		remove_process(tracker, tracker->processes);
	for (struct cgroup_watch *cgroup = tracker->cgroups; cgroup; cgroup = cgroup->hh.next)
		free(cgroup->path);
	HASH_FREE_ALL(tracker->cgroups);
	process_set_space(&tracker->nobody, NULL);
}
