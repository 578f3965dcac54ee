/* Turns a sweep into standings, for top and the status line. Nothing is kept until they are asked for. */
#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"

struct gauge {
	uint32_t host_pid;
	uint32_t image_id;
	uint64_t start_ns;
	struct levels_event levels; /* all zero between sweeps */
	struct standing standing;
	UT_hash_handle hh;
};

struct gauges {
	bool sweeping; /* the engine's own sweeps leave the rows as they were shown */
	struct gauge *by_pid;
	struct standing **rows;
};

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	const struct levels_event *event = data;
	struct gauges *gauges = watch->state;
	struct gauge *gauge;

	if (!gauges->sweeping || !process || process->exited_ns)
		return;
	HASH_FIND(hh, gauges->by_pid, &event->header.host_pid, sizeof(gauge->host_pid), gauge);
	if (!gauge) {
		gauge = must_calloc(1, sizeof(*gauge));
		gauge->host_pid = event->header.host_pid;
		HASH_ADD(hh, gauges->by_pid, host_pid, sizeof(gauge->host_pid), gauge);
	}
	gauge->levels = *event;
}

static struct sighting sighting_of(const struct watch *watch, const struct levels_event *levels,
				   const struct process *process, uint64_t available)
{
	struct sighting seen = {
		.time_ns = levels->header.time_ns,
		.usage = levels->usage,
		.own = levels->own,
		.available = available,
	};

	seen.has_faults = proc_read_faults(process->proc_id, &seen.faults) == 0;
	for (size_t i = 0; i < LIMITED_ANCESTORS; i++) {
		const struct cgroup_watch *cgroup =
			cgroup_watch_find(watch->tracker->cgroups, levels->cgroup_ids[i]);

		if (cgroup && cgroup->allowed && (!seen.cgroup_id || cgroup->level > seen.cgroup.level)) {
			seen.cgroup = (struct limit_reading){CAUSE_CGROUP_MEMORY, cgroup->level,
							     cgroup->unreclaimable, cgroup->allowed};
			seen.cgroup_id = cgroup->id;
		}
	}
	return seen;
}

static char *name_workload(const struct watch *watch, const struct process *process)
{
	struct workload workload = workload_named(&watch->publisher->containers, process->cgroup, false);
	char label[WORKLOAD_LABEL_SIZE];

	if (!workload_is_worth_naming(&workload))
		return NULL;
	workload_label(&workload, label);
	return must_strdup(label);
}

static void settle(const struct watch *watch, struct gauge *gauge, const struct process *process,
		   uint64_t available)
{
	struct standing *standing = &gauge->standing;
	struct sighting seen = sighting_of(watch, &gauge->levels, process, available);

	free(standing->workload);
	if (gauge->start_ns != process->start_ns || gauge->image_id != process->image_id)
		*standing = (struct standing){0};
	gauge->start_ns = process->start_ns;
	gauge->image_id = process->image_id;
	gauge->levels = (struct levels_event){0};
	standing->pid = process->identity.pid;
	memcpy(standing->comm, process->identity.comm, sizeof(standing->comm));
	standing->workload = name_workload(watch, process);
	standing_update(standing, &seen);
}

static void remove_gauge(struct gauges *gauges, struct gauge *gauge)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it lets the first entry have one before it */
	HASH_DEL(gauges->by_pid, gauge);
	free(gauge->standing.workload);
	free(gauge);
}

static void begin_sweep(const struct watch *watch, struct process *process, const void *data)
{
	((struct gauges *)watch->state)->sweeping = ((const struct sweep_event *)data)->standings;
}

static void end_sweep(const struct watch *watch, struct process *process, const void *data)
{
	const struct sweep_event *sweep = data;
	struct gauges *gauges = watch->state;
	struct gauge *gauge, *next;
	size_t count = 0;

	if (!sweep->standings)
		return;

	uint64_t available = proc_available_memory();

	gauges->rows = must_resize(gauges->rows, HASH_COUNT(gauges->by_pid) + 1, sizeof(struct standing *));
	HASH_ITER(hh, gauges->by_pid, gauge, next) {
		process = process_find(watch->tracker->processes, gauge->host_pid);
		if (process && gauge->levels.header.time_ns) {
			settle(watch, gauge, process, available);
			gauges->rows[count++] = &gauge->standing;
		} else {
			remove_gauge(gauges, gauge);
		}
	}
	*sweep->standings = (struct standings){gauges->rows, count, monotonic_ns()};
}

static void release(void *state)
{
	struct gauges *gauges = state;

	for (struct gauge *gauge = gauges->by_pid; gauge; gauge = gauge->hh.next)
		free(gauge->standing.workload);
	HASH_FREE_ALL(gauges->by_pid);
	free(gauges->rows);
}

const struct watcher gauges_watcher = {
	{[EVENT_SWEEP_BEGINS] = begin_sweep, [EVENT_LEVELS] = on_levels, [EVENT_SWEEP_ENDS] = end_sweep},
	sizeof(struct gauges),
	release};
