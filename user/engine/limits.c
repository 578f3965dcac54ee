/*
 * Who is near a limit. The probes watch a process's own four. A cgroup's is judged here, because only its
 * memory.stat says how much of it is page cache: when a probe sees a process grow in it, and at each sweep.
 */
#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/diagnose/limit/near_limit.h"
#include "user/engine/state.h"
#include "user/host/cgroup.h"

#define SWEEP_INTERVAL (5 * SECOND)
#define READ_INTERVAL (10 * MILLISECOND)

/* A pod's limit is often its one container's, and they fill together. */
#define SAME_FILLING (60 * SECOND)

struct cgroup_watch *engine_find_cgroup(const struct engine *engine, uint64_t id)
{
	struct cgroup_watch *watch;

	HASH_FIND(hh, engine->cgroups, &id, sizeof(id), watch);
	return watch;
}

static struct cgroup_watch *need_watch(struct engine *engine, const struct wire_cgroup *record)
{
	struct cgroup_watch *watch = engine_find_cgroup(engine, record->id);

	if (!watch && HASH_COUNT(engine->cgroups) == WIRE_MAX_CGROUPS)
		return NULL;
	if (!watch) {
		watch = must_calloc(1, sizeof(*watch));
		watch->id = record->id;
		watch->path = path_from_wire(&record->path);
		HASH_ADD(hh, engine->cgroups, id, sizeof(watch->id), watch);
	}
	/* A lower limit is no growth. */
	if (watch->limit != record->limit)
		memset(watch->marks, 0, sizeof(watch->marks));
	watch->limit = record->limit;
	watch->charged = record->charged;
	watch->seen_ns = record->header.time_ns;
	return watch;
}

/* `own_anon` is what a probe saw the process hold, or 0. */
static void judge(struct engine *engine, struct cgroup_watch *watch, struct process *process,
		  uint64_t own_anon, uint64_t own, uint64_t time_ns)
{
	struct cgroup_pressure pressure;

	watch->read_ns = monotonic_ns();
	if (!cgroup_read_pressure(watch->path, &pressure) && !own_anon)
		return;
	/* What a process brought along is still charged to the cgroup that it came from. */
	own_anon =
		smaller(own_anon, subtract_capped(watch->charged, pressure.usage.file + pressure.usage.shmem +
									  pressure.usage.kernel));
	/* The process has died since, or the statistics lag. */
	if (pressure.usage.anon < own_anon / 10 * 9) {
		pressure.unreclaimable += own_anon - pressure.usage.anon;
		pressure.usage.anon = own_anon;
	}

	uint32_t level = wire_level(pressure.unreclaimable / WIRE_PAGE,
				    (watch->limit + pressure.swap_room) / WIRE_PAGE);

	watch->unreclaimable = pressure.unreclaimable;
	watch->allowed = watch->limit + pressure.swap_room;
	if (!cgroup_watch_crosses(watch, level, time_ns, engine->config.probes.warn_percent) ||
	    process->death_told ||
	    (process->warned_of == CAUSE_CGROUP_MEMORY && process->warned_cgroup != watch->id &&
	     time_ns < process->warned_ns + SAME_FILLING))
		return;

	struct finding finding = finding_about(process, &(struct wire_header){.time_ns = time_ns});

	diagnose_cgroup_near_limit(watch, &pressure, own, &finding);
	process->warned_cgroup = watch->id;
	engine_publish(engine, process, &finding);
	finding_release(&finding);
}

void engine_on_cgroup(struct engine *engine, const struct wire_cgroup *record)
{
	struct process *process = process_find(engine->processes, record->header.host_pid);
	struct cgroup_watch *watch = need_watch(engine, record);
	bool alone_enough = percent(record->own_anon, record->limit) >= engine->config.probes.warn_percent;

	if (watch && process &&
	    ((alone_enough && !watch->crossed) || monotonic_ns() > watch->read_ns + READ_INTERVAL))
		judge(engine, watch, process, record->own_anon, record->own, record->header.time_ns);
}

static void offer(struct engine *engine, enum cause limit, uint32_t level, const struct process *process)
{
	if (!engine->config.textfile || !nearest_has_room(&engine->metrics.nearest, limit, level))
		return;

	struct workload workload = engine_workload(engine, process->cgroup, false);

	nearest_add(&engine->metrics.nearest, limit, level, process->identity.comm, &workload);
}

void engine_on_levels(struct engine *engine, const struct wire_levels *record)
{
	struct process *process = process_find(engine->processes, record->header.host_pid);

	if (!process || process->exited_ns)
		return;
	engine_gauge(engine, record);
	for (enum wire_limit limit = 0; limit < LIMIT_COUNT; limit++) {
		struct limit_reading reading = limit_reading_of(&record->usage, limit);

		if (reading.limit != WIRE_UNLIMITED)
			offer(engine, reading.cause, reading.level, process);
	}
	for (size_t i = 0; i < WIRE_LIMITED_ANCESTORS; i++) {
		struct cgroup_watch *watch = engine_find_cgroup(engine, record->cgroup_ids[i]);

		if (watch && record->own >= watch->biggest_bytes) {
			watch->biggest_bytes = record->own;
			watch->biggest_host_pid = process->host_pid;
			watch->biggest_moved = record->moved;
		}
	}
}

static void remove_watch(struct engine *engine, struct cgroup_watch *watch)
{
	HASH_DEL(engine->cgroups, watch);
	free(watch->path);
	free(watch);
}

void engine_sweep(struct engine *engine)
{
	uint64_t began_ns = monotonic_ns();
	struct cgroup_watch *watch, *next;

	engine->next_sweep_ns = began_ns + SWEEP_INTERVAL;
	engine->metrics.nearest = (struct nearest){0};
	if (probes_sweep(engine->probes))
		return;
	HASH_ITER(hh, engine->cgroups, watch, next) {
		struct process *biggest = process_find(engine->processes, watch->biggest_host_pid);

		if (biggest && !watch->biggest_moved) {
			judge(engine, watch, biggest, 0, watch->biggest_bytes, monotonic_ns());
			offer(engine, CAUSE_CGROUP_MEMORY, watch->level, biggest);
			/* While its files are there. */
			(void)engine_workload(engine, biggest->cgroup, false);
		}
		watch->biggest_host_pid = watch->biggest_bytes = 0;
		/* A tmpfs keeps it full between two short-lived processes, and that is still one crossing. */
		if (watch->seen_ns + (watch->crossed ? SAME_FILLING : 0) < began_ns)
			remove_watch(engine, watch);
	}
}

void engine_forget_cgroups(struct engine *engine)
{
	for (struct cgroup_watch *watch = engine->cgroups; watch; watch = watch->hh.next)
		free(watch->path);
	HASH_FREE_ALL(engine->cgroups);
}
