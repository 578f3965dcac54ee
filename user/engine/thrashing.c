/* Watches each thread that the probe suspects of thrashing for a few seconds, and then decides. */
#include "user/diagnose/pressure/thrashing.h"

#include "user/base/clock.h"
#include "user/base/units.h"
#include "user/engine/state.h"
#include "user/host/cgroup.h"

#define WATCH_TIME (3 * SECOND)
#define LOOK_INTERVAL (40 * MILLISECOND)
#define QUIET_TIME (600 * SECOND)

static uint64_t read_refaults(const struct wire_reclaim *record)
{
	auto_free char *cgroup = record->limit ? path_from_wire(&record->limit_cgroup) : NULL;

	return cgroup_read_refaults(cgroup);
}

void engine_on_reclaim(struct engine *engine, struct process *process, const struct wire_reclaim *record,
		       struct stack *stack)
{
	struct thrash_suspect *free_slot = NULL;
	struct thread_activity activity;

	for (struct thrash_suspect *slot = engine->suspects; slot < engine->suspects + THRASH_SUSPECTS;
	     slot++) {
		if (slot->record.header.host_pid == process->host_pid)
			return;
		if (!slot->record.header.host_pid)
			free_slot = slot;
	}
	if (!free_slot ||
	    (process->thrashing_told_ns &&
	     record->header.time_ns < process->thrashing_told_ns + QUIET_TIME) ||
	    proc_read_thread(record->proc_tid, &activity))
		return;
	*free_slot = (struct thrash_suspect){
		.record = *record,
		.stack = stack_ref(stack),
		.since_ns = monotonic_ns(),
		.first = activity,
		.first_refaults = read_refaults(record),
	};
}

static void decide(struct engine *engine, struct process *process, const struct thrash_suspect *suspect,
		   const struct thread_activity *last, uint64_t now)
{
	const struct wire_reclaim *record = &suspect->record;
	struct finding finding = finding_about(process, &(struct wire_header){.time_ns = now});
	uint64_t elapsed = now - suspect->since_ns;
	struct stall stall = {
		.elapsed_ns = elapsed,
		.stalled_ns = smaller(elapsed, last->kernel_ns - suspect->first.kernel_ns +
						       elapsed / suspect->looks * suspect->looks_waiting),
		.major_faults = last->major_faults - suspect->first.major_faults,
		.refaults = subtract_capped(read_refaults(record), suspect->first_refaults),
	};

	if (!diagnose_thrashing(record, &stall, &finding))
		return;
	if (record->limit) {
		auto_free char *cgroup = path_from_wire(&record->limit_cgroup);

		(void)cgroup_read_usage(cgroup, &finding.thrashing.usage);
	}
	identity_set_thread(&finding.process, &record->header, &record->origin);
	finding.stack = stack_ref(suspect->stack);
	engine_publish(engine, process, &finding);
	finding_release(&finding);
	process->thrashing_told_ns = now;
}

/* Returns whether to go on watching. */
static bool look(struct engine *engine, struct thrash_suspect *suspect, uint64_t now)
{
	struct process *process = process_find(engine->processes, suspect->record.header.host_pid);
	struct thread_activity activity;

	if (!process || process->exited_ns || process->death_told ||
	    proc_read_thread(suspect->record.proc_tid, &activity))
		return false;
	suspect->looks++;
	suspect->looks_waiting += activity.waits_for_disk;
	suspect->next_look_ns = now + LOOK_INTERVAL;
	if (now < suspect->since_ns + WATCH_TIME)
		return true;
	decide(engine, process, suspect, &activity, now);
	return false;
}

void engine_watch_suspects(struct engine *engine, uint64_t now)
{
	for (struct thrash_suspect *slot = engine->suspects; slot < engine->suspects + THRASH_SUSPECTS;
	     slot++) {
		if (!slot->record.header.host_pid || now < slot->next_look_ns || look(engine, slot, now))
			continue;
		stack_unref(slot->stack);
		*slot = (struct thrash_suspect){0};
	}
}
