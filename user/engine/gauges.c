/* Turns a sweep into standings, for top and the status line. Nothing is kept until they are asked for. */
#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/engine/state.h"

struct gauge {
	uint32_t host_pid;
	uint32_t image_id;
	uint64_t start_ns;
	struct wire_levels levels; /* all zero between sweeps */
	struct standing standing;
	UT_hash_handle hh;
};

struct gauges {
	bool sweeping; /* the engine's own sweeps leave the rows as they were shown */
	struct gauge *by_pid;
	struct standing **rows;
};

void engine_gauge(struct engine *engine, const struct wire_levels *record)
{
	struct gauge *gauge;

	if (!engine->gauges || !engine->gauges->sweeping)
		return;
	HASH_FIND(hh, engine->gauges->by_pid, &record->header.host_pid, sizeof(gauge->host_pid), gauge);
	if (!gauge) {
		gauge = must_calloc(1, sizeof(*gauge));
		gauge->host_pid = record->header.host_pid;
		HASH_ADD(hh, engine->gauges->by_pid, host_pid, sizeof(gauge->host_pid), gauge);
	}
	gauge->levels = *record;
}

static struct sighting sighting_of(const struct engine *engine, const struct wire_levels *levels,
				   const struct process *process, uint64_t available)
{
	struct sighting seen = {
		.time_ns = levels->header.time_ns,
		.usage = levels->usage,
		.own = levels->own,
		.available = available,
	};

	seen.has_faults = proc_read_faults(process->proc_id, &seen.faults) == 0;
	for (size_t i = 0; i < WIRE_LIMITED_ANCESTORS; i++) {
		const struct cgroup_watch *watch = engine_find_cgroup(engine, levels->cgroup_ids[i]);

		if (watch && watch->allowed && (!seen.cgroup_id || watch->level > seen.cgroup.level)) {
			seen.cgroup = (struct limit_reading){CAUSE_CGROUP_MEMORY, watch->level,
							     watch->unreclaimable, watch->allowed};
			seen.cgroup_id = watch->id;
		}
	}
	return seen;
}

static char *name_workload(struct engine *engine, const struct process *process)
{
	struct workload workload = engine_workload(engine, process->cgroup, false);
	char label[WORKLOAD_LABEL_SIZE];

	if (!workload_is_worth_naming(&workload))
		return NULL;
	workload_label(&workload, label);
	return must_strdup(label);
}

static void settle(struct engine *engine, struct gauge *gauge, const struct process *process,
		   uint64_t available)
{
	struct standing *standing = &gauge->standing;
	struct sighting seen = sighting_of(engine, &gauge->levels, process, available);

	free(standing->workload);
	if (gauge->start_ns != process->start_ns || gauge->image_id != process->image_id)
		*standing = (struct standing){0};
	gauge->start_ns = process->start_ns;
	gauge->image_id = process->image_id;
	gauge->levels = (struct wire_levels){0};
	standing->pid = process->identity.pid;
	memcpy(standing->comm, process->identity.comm, sizeof(standing->comm));
	standing->workload = name_workload(engine, process);
	standing_update(standing, &seen);
}

static void remove_gauge(struct gauges *gauges, struct gauge *gauge)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it lets the first entry have one before it */
	HASH_DEL(gauges->by_pid, gauge);
	free(gauge->standing.workload);
	free(gauge);
}

struct standings engine_take_standings(struct engine *engine)
{
	struct gauges *gauges = engine->gauges = engine->gauges ?: must_calloc(1, sizeof(*gauges));
	uint64_t available = proc_available_memory();
	struct gauge *gauge, *next;
	size_t count = 0;

	gauges->sweeping = true;
	engine_sweep(engine);
	gauges->sweeping = false;
	gauges->rows = must_resize(gauges->rows, HASH_COUNT(gauges->by_pid) + 1, sizeof(struct standing *));
	HASH_ITER(hh, gauges->by_pid, gauge, next) {
		const struct process *process = process_find(engine->processes, gauge->host_pid);

		if (process && gauge->levels.header.time_ns) {
			settle(engine, gauge, process, available);
			gauges->rows[count++] = &gauge->standing;
		} else {
			remove_gauge(gauges, gauge);
		}
	}
	return (struct standings){gauges->rows, count, monotonic_ns()};
}

void engine_forget_gauges(struct engine *engine)
{
	struct gauges *gauges = engine->gauges;

	if (!gauges)
		return;
	for (struct gauge *gauge = gauges->by_pid; gauge; gauge = gauge->hh.next)
		free(gauge->standing.workload);
	HASH_FREE_ALL(gauges->by_pid);
	free(gauges->rows);
	free(gauges);
	engine->gauges = NULL;
}
