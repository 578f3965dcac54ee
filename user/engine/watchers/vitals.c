/* Gathers the counters and gauges, if an output shows them. Its state is a `struct vitals`. */
#include "user/engine/gpu_holders.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"

/* Adds what is new since the last look, so that the totals only ever rise. */
static void count_faults(const struct watch *watch, struct process *process, struct fault_counts total)
{
	struct fault_counts *sum = &((struct vitals *)watch->state)->faults,
			    *counted = &process->faults_counted;

	if (watch->settings->probes.scope == SCOPE_ALL && process != &watch->tracker->nobody)
		return;
	sum->minor += subtract_capped(total.minor, counted->minor);
	sum->major += subtract_capped(total.major, counted->major);
	counted->minor = larger(counted->minor, total.minor);
	counted->major = larger(counted->major, total.major);
}

static void count_all_faults(const struct watch *watch)
{
	struct fault_counts total;

	if (watch->settings->probes.scope == SCOPE_ALL) {
		if (proc_read_machine_faults(&total) == 0)
			count_faults(watch, &watch->tracker->nobody, total);
		return;
	}
	for (struct process *process = watch->tracker->processes; process; process = process->hh.next)
		if (!process->exited_ns && proc_read_faults(process->proc_id, &total) == 0)
			count_faults(watch, process, total);
}

static void on_trace_begin(const struct watch *watch, struct process *process, const void *data)
{
	(void)proc_read_machine_faults(&watch->tracker->nobody.faults_counted);
}

static void on_arrival(const struct watch *watch, struct process *process, const void *data)
{
	enum arrival arrival = ((const struct arrival_event *)data)->arrival;
	bool was_running = arrival == ARRIVAL_FOUND || arrival == ARRIVAL_JOINED || arrival == ARRIVAL_UPDATE;

	if (was_running && !process->faults_have_base && watch->publisher->shows_vitals && process->proc_id)
		(void)proc_read_faults(process->proc_id, &process->faults_counted);
	process->faults_have_base = true;
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct process_totals *totals = &((const struct exit_event *)data)->totals;

	count_faults(watch, process, (struct fault_counts){totals->minor_faults, totals->major_faults});
}

static void offer(const struct watch *watch, enum cause limit, uint32_t level, const struct process *process)
{
	struct nearest *nearest = &((struct vitals *)watch->state)->nearest;

	if (!watch->publisher->shows_vitals || !process || !nearest_has_room(nearest, limit, level))
		return;

	struct workload workload = workload_named(&watch->publisher->containers, process->cgroup, false);

	nearest_add(nearest, limit, level, process->identity.comm, &workload);
}

static void begin_sweep(const struct watch *watch, struct process *process, const void *data)
{
	((struct vitals *)watch->state)->nearest = (struct nearest){0};
}

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	for (enum own_limit limit = 0; process && !process->exited_ns && limit < LIMIT_COUNT; limit++) {
		struct limit_reading reading =
			limit_reading_of(&((const struct levels_event *)data)->usage, limit);

		if (reading.limit != UNLIMITED)
			offer(watch, reading.cause, reading.level, process);
	}
}

static void end_sweep(const struct watch *watch, struct process *process, const void *data)
{
	for (const struct cgroup_watch *cgroup = watch->tracker->cgroups; cgroup; cgroup = cgroup->hh.next)
		offer(watch, CAUSE_CGROUP_MEMORY, cgroup->level,
		      process_find(watch->tracker->processes, cgroup->biggest_host_pid));
	if (watch->settings->probes.scope == SCOPE_ALL && watch->tracker->machine.limit)
		offer(watch, CAUSE_MACHINE_MEMORY, watch->tracker->machine.level,
		      process_find(watch->tracker->processes, watch->tracker->machine.biggest_host_pid));
}

static void on_due(const struct watch *watch, struct process *process, const void *data)
{
	struct vitals *vitals = watch->state;
	auto_free struct hook_state *hooks = watch_hooks(watch, &vitals->hook_count);

	vitals->hooks = hooks;
	vitals->cards = &watch->log->gpu.cards;
	vitals->counters = watch_counters(watch);
	count_all_faults(watch);
	tally_gpu_holdings(watch->tracker, &watch->publisher->containers, &vitals->gpu_holdings);
	publish_vitals(watch->publisher, vitals);
	free(vitals->gpu_holdings.each);
}

const struct watcher vitals_watcher = {{[EVENT_TRACE_BEGINS] = on_trace_begin,
					[EVENT_ARRIVAL] = on_arrival,
					[EVENT_EXIT] = on_process_exit,
					[EVENT_SWEEP_BEGINS] = begin_sweep,
					[EVENT_LEVELS] = on_levels,
					[EVENT_SWEEP_ENDS] = end_sweep,
					[EVENT_VITALS_DUE] = on_due},
				       .state_size = sizeof(struct vitals)};
