/* Follows how much memory each process has resident. */
#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"

/* So this much of a program's last growth can be missing, if it frees all as it ends. */
#define SNAPSHOT_PERCENT 4

static void note(struct process *process, const struct residence *now)
{
	const struct growth_record *growth = &process->growth;

	growth_note(&process->growth, now);
	if (growth_at_peak(growth) < LEAST_GROWTH)
		return;
	process->heap = process->heap ?: must_calloc(1, sizeof(*process->heap));

	struct holdings *at_peak = &process->heap->at_peak;

	if (!process->space->tracked ||
	    now->own < at_peak->own + larger(at_peak->own / 100 * SNAPSHOT_PERCENT, MIB))
		return;
	holdings_release(at_peak);
	*at_peak = holdings_of(process->space, process->start_ns);
	at_peak->own = now->own;
}

static void on_touch(const struct watch *watch, struct process *process, const void *data)
{
	const struct touch_event *event = data;

	if (event->resident)
		note(process, &(struct residence){event->header.time_ns, event->resident, event->own});
}

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	const struct levels_event *event = data;

	if (!process || process->exited_ns)
		return;
	note(process, &(struct residence){event->header.time_ns, event->usage.resident, event->own});
	if (process->heap)
		memcpy(&process->heap->levels, &event->header + 1, sizeof(process->heap->levels));
}

static void on_oom_kill(const struct watch *watch, struct process *process, const void *data)
{
	const struct oom_kill_event *event = data;

	note(process, &(struct residence){event->header.time_ns, event->anon + event->shmem + event->file,
					  event->anon + event->shmem});
}

/* A process that shrinks or rests takes no page faults, and a sweep is too seldom for a short trace. */
static void read_all(const struct watch *watch, struct process *process, const void *data)
{
	for (process = watch->tracker->processes; process; process = process->hh.next) {
		struct residence now = {.time_ns = monotonic_ns()};

		if (!process->heap || !process->space->tracked || process->exited_ns ||
		    now.time_ns < process->growth.peak.time_ns + SECOND / 4 ||
		    !proc_read_residence(process->proc_id, &now.resident, &now.own))
			continue;
		note(process, &now);
		growth_note_cpu(&process->growth, proc_cpu_ns(process->proc_id));
	}
}

const struct watcher growth_watcher = {.on = {[EVENT_TOUCH] = on_touch,
					      [EVENT_LEVELS] = on_levels,
					      [EVENT_OOM_KILL] = on_oom_kill,
					      [EVENT_SECOND] = read_all}};
