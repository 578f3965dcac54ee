/* Watches each thread that the probe suspects of thrashing for a few seconds, and then decides. */
#include "user/diagnose/pressure/pressure.h"

#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/cgroup.h"
#include "user/host/proc.h"

#define SUSPECTS 32
#define WATCH_TIME (3 * SECOND)
#define LOOK_INTERVAL (40 * MILLISECOND)
#define QUIET_TIME (600 * SECOND)

struct thrash_suspect {
	struct reclaim_event event; /* with a stack and a path of its own; all zero in a free slot */
	uint64_t since_ns;
	struct thread_activity first;
	uint64_t first_refaults;
	unsigned looks;
	unsigned looks_waiting;
	uint64_t next_look_ns;
};

static void on_reclaim(const struct watch *watch, struct process *process, const void *data)
{
	const struct reclaim_event *event = data;
	struct thrash_suspect *suspects = watch->state, *free_slot = NULL;
	struct thread_activity activity;

	for (struct thrash_suspect *slot = suspects; slot < suspects + SUSPECTS; slot++) {
		if (slot->event.header.host_pid == process->host_pid)
			return;
		if (!slot->event.header.host_pid)
			free_slot = slot;
	}
	if (!free_slot ||
	    (process->thrashing_told_ns && event->header.time_ns < process->thrashing_told_ns + QUIET_TIME) ||
	    proc_read_thread(event->proc_tid, &activity))
		return;
	*free_slot = (struct thrash_suspect){
		.event = *event,
		.since_ns = monotonic_ns(),
		.first = activity,
		.first_refaults = cgroup_read_refaults(event->limit_cgroup),
	};
	free_slot->event.header.stack = some_stack(process, &event->header);
	free_slot->event.limit_cgroup = must_strdup(event->limit_cgroup);
}

static void decide(const struct watch *watch, struct process *process, const struct thrash_suspect *suspect,
		   const struct thread_activity *last, uint64_t now)
{
	const struct reclaim_event *event = &suspect->event;
	struct finding finding = finding_about(process, now);
	uint64_t elapsed = now - suspect->since_ns;
	struct stall stall = {
		.elapsed_ns = elapsed,
		.stalled_ns = smaller(elapsed, last->kernel_ns - suspect->first.kernel_ns +
						       elapsed / suspect->looks * suspect->looks_waiting),
		.major_faults = last->major_faults - suspect->first.major_faults,
		.refaults =
			subtract_capped(cgroup_read_refaults(event->limit_cgroup), suspect->first_refaults),
	};
	struct cgroup_pressure pressure = {0};

	if (event->limit_cgroup && cgroup_read_pressure(event->limit_cgroup, &pressure) && event->is_high) {
		stall.charged = cgroup_read_charged(event->limit_cgroup);
		stall.unreclaimable = pressure.unreclaimable;
	}
	if (!diagnose_thrashing(event, &stall, &finding))
		return;
	finding.thrashing.usage = pressure.usage;
	identity_set_thread(&finding.process, &event->header);
	finding.stack = stack_ref(event->header.stack);
	publish(watch->publisher, process, &finding);
	process->thrashing_told_ns = now;
}

/* Returns whether to go on watching. */
static bool look(const struct watch *watch, struct thrash_suspect *suspect, uint64_t now)
{
	struct process *process = process_find(watch->tracker->processes, suspect->event.header.host_pid);
	struct thread_activity activity;

	if (!process || process->exited_ns || process->death_told ||
	    proc_read_thread(suspect->event.proc_tid, &activity))
		return false;
	suspect->looks++;
	suspect->looks_waiting += activity.waits_for_disk;
	suspect->next_look_ns = now + LOOK_INTERVAL;
	if (now < suspect->since_ns + WATCH_TIME)
		return true;
	decide(watch, process, suspect, &activity, now);
	return false;
}

static void free_suspect(struct thrash_suspect *suspect)
{
	stack_unref(suspect->event.header.stack);
	free((char *)suspect->event.limit_cgroup);
	*suspect = (struct thrash_suspect){0};
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct thrash_suspect *suspects = watch->state;
	uint64_t now = ((const struct event *)data)->time_ns;

	for (struct thrash_suspect *slot = suspects; slot < suspects + SUSPECTS; slot++)
		if (slot->event.header.host_pid && now >= slot->next_look_ns && !look(watch, slot, now))
			free_suspect(slot);
}

static void release(void *state)
{
	for (size_t i = 0; i < SUSPECTS; i++)
		free_suspect((struct thrash_suspect *)state + i);
}

const struct watcher thrashing_watcher = {{[EVENT_RECLAIM] = on_reclaim, [EVENT_TURN] = on_turn},
					  SUSPECTS * sizeof(struct thrash_suspect),
					  release};
