/* Keeps the history of each address space, if an output shows pictures. */
#include "user/model/space/history.h"
#include "user/engine/watchers/watchers.h"

static void before_change(const struct watch *watch, struct process *process, const void *data)
{
	const struct event *event = data;

	if (!history_skips(&process->space->history, event->time_ns) && watch->publisher->shows_pictures)
		history_sample(process->space, event->time_ns, process_model_is_whole(process));
}

static void on_call(const struct watch *watch, struct process *process, const void *data)
{
	if (!((const struct call_event *)data)->request.error)
		before_change(watch, process, data);
}

static void on_signal(const struct watch *watch, struct process *process, const void *data)
{
	if (((const struct signal_event *)data)->around.known)
		before_change(watch, process, data);
}

static void on_usage(const struct watch *watch, struct process *process, const void *data)
{
	const struct event *event = data;

	if (!watch->publisher->shows_pictures)
		return;
	before_change(watch, process, event);
	history_read_usage(process->space, event->time_ns,
			   event->kind == EVENT_FAILURE ? &((const struct failure_event *)data)->usage
							: &((const struct near_limit_event *)data)->usage);
}

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	const struct levels_event *event = data;

	if (!watch->publisher->shows_pictures || !process || process->exited_ns)
		return;
	history_read_usage(process->space, event->header.time_ns, &event->usage);
	process->space->history.file_resident = subtract_capped(event->usage.resident, event->own);
}

static void on_cgroup(const struct watch *watch, struct process *process, const void *data)
{
	const struct cgroup_event *event = data;

	if (watch->publisher->shows_pictures && process && !process->exited_ns && event->own)
		history_read_own(process->space, event->header.time_ns, event->own);
}

const struct watcher history_watcher = {.on = {[EVENT_CALL] = on_call,
					       [EVENT_TOUCH] = before_change,
					       [EVENT_SIGNAL] = on_signal,
					       [EVENT_FAILURE] = on_usage,
					       [EVENT_NEAR_LIMIT] = on_usage,
					       [EVENT_LEVELS] = on_levels,
					       [EVENT_CGROUP] = on_cgroup}};
