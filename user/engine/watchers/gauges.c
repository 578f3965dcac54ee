/* Turns a sweep into standings, for top and the status line. Nothing is kept until they are asked for. */
#include "user/base/clock.h"
#include "user/engine/complete.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"

/* A process is worth full detail once it has grown this fast, for this long. */
#define LEAST_GROWER_RATE (16 * KIB)
#define STEADY_GROWTH (3 * SECOND)

/* As long as the probes keep one at full detail afterwards, so that top never takes many of their places. */
#define GROWER_LINGERS (30 * SECOND)

/* Keepers take unwinding, so they are looked for in one process at a time, and in about 2% of the time. */
#define REST_PER_SEARCH 50
#define REST_PER_FIRST_SEARCH 4 /* it also reads the symbols, which says nothing of the next */
#define KEEPER_LASTS (10 * SECOND)
#define NO_KEEPER_LASTS (2 * SECOND)

struct gauge {
	uint32_t host_pid;
	uint32_t image_id;
	uint64_t start_ns;
	struct levels_event levels; /* all zero between sweeps */
	struct standing standing;
	uint64_t growing_since_ns; /* 0 if it is not */
	uint64_t grew_ns;
	uint64_t keeper_due_ns;
	uint64_t searched_at_own;
	UT_hash_handle hh;
};

struct gauges {
	bool sweeping; /* the engine's own sweeps leave the rows as they were shown */
	struct gauge *by_pid;
	struct standing **rows;
	uint32_t growers[MAX_GROWERS];
	uint64_t next_search_ns;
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

static void add_gpu_memory(const struct watch *watch, const struct gpu_ranges *ranges,
			   struct standing *standing)
{
	const char *uuids[GPU_SHARES_CAP];
	size_t count = gpu_blocks_cards(&ranges->blocks, uuids);
	const struct gpu_card *card = count ? gpu_cards_find_uuid(&watch->log->gpu.cards, uuids[0]) : NULL;

	standing->gpu_bytes = gpu_ranges_held(ranges);
	if (count > 1)
		set_text(standing->gpu_card, "%zu cards", count);
	else
		set_text(standing->gpu_card, "%s",
			 card				   ? card->pci
			 : !count && ranges->managed_bytes ? "managed"
							   : "");
}

static void settle(const struct watch *watch, struct gauge *gauge, const struct process *process,
		   uint64_t available)
{
	struct standing *standing = &gauge->standing;
	struct sighting seen = sighting_of(watch, &gauge->levels, process, available);

	free(standing->workload);
	if (gauge->start_ns != process->start_ns || gauge->image_id != process->image_id) {
		free(standing->keeper);
		*standing = (struct standing){0};
		gauge->growing_since_ns = gauge->grew_ns = gauge->keeper_due_ns = gauge->searched_at_own = 0;
	}
	gauge->start_ns = process->start_ns;
	gauge->image_id = process->image_id;
	gauge->levels = (struct levels_event){0};
	standing->pid = process->identity.pid;
	memcpy(standing->comm, process->identity.comm, sizeof(standing->comm));
	standing->workload = name_workload(watch, process);
	add_gpu_memory(watch, &process->gpu.ranges, standing);
	standing_update(standing, &seen);
	if (standing->resident_growth.sustained &&
	    standing->resident_growth.per_second >= LEAST_GROWER_RATE) {
		gauge->growing_since_ns = gauge->growing_since_ns ?: seen.time_ns;
		gauge->grew_ns = seen.time_ns;
	} else {
		gauge->growing_since_ns = 0;
	}
}

static bool is_listed(const struct gauges *gauges, const struct gauge *gauge)
{
	for (size_t i = 0; i < MAX_GROWERS; i++)
		if (gauges->growers[i] == gauge->host_pid)
			return true;
	return false;
}

/* The fastest of those that grow steadily and have no place yet, or 0. */
static uint32_t next_grower(const struct gauges *gauges)
{
	const struct gauge *fastest = NULL;

	for (const struct gauge *gauge = gauges->by_pid; gauge; gauge = gauge->hh.next)
		if (gauge->growing_since_ns && gauge->grew_ns >= gauge->growing_since_ns + STEADY_GROWTH &&
		    !is_listed(gauges, gauge) &&
		    (!fastest || gauge->standing.resident_growth.per_second >
					 fastest->standing.resident_growth.per_second))
			fastest = gauge;
	return fastest ? fastest->host_pid : 0;
}

static void choose_growers(const struct watch *watch, struct gauges *gauges)
{
	for (uint32_t *place = gauges->growers; place < gauges->growers + MAX_GROWERS; place++) {
		struct gauge *gauge;

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes a removed entry to be still first */
		HASH_FIND(hh, gauges->by_pid, place, sizeof(*place), gauge);
		if (!gauge || monotonic_ns() > gauge->grew_ns + GROWER_LINGERS) {
			*place = 0;
			*place = next_grower(gauges);
		}
	}
	probes_set_growers(watch->probes, gauges->growers);
}

static void name_keeper(struct gauge *gauge, struct process *process)
{
	free(gauge->standing.keeper);
	gauge->standing.keeper = name_main_keeper(process);
	gauge->keeper_due_ns = monotonic_ns() + (gauge->standing.keeper ? KEEPER_LASTS : NO_KEEPER_LASTS);
	gauge->searched_at_own = gauge->standing.seen.own;
}

/* Takes the one that has waited longest, of those whose size has changed. */
static void search_for_keeper(const struct watch *watch, struct gauges *gauges)
{
	uint64_t began_ns = monotonic_ns();
	struct gauge *chosen = NULL;

	if (began_ns < gauges->next_search_ns)
		return;
	for (struct gauge *gauge = gauges->by_pid; gauge; gauge = gauge->hh.next) {
		const struct process *process = process_find(watch->tracker->processes, gauge->host_pid);
		uint64_t own = gauge->standing.seen.own, before = gauge->searched_at_own;

		if (((process->heap && process->space->tracked) || gauge->standing.keeper) &&
		    larger(own, before) - smaller(own, before) >= LEAST_GROWTH &&
		    gauge->keeper_due_ns < (chosen ? chosen->keeper_due_ns : began_ns))
			chosen = gauge;
	}
	if (!chosen)
		return;

	unsigned rest = chosen->keeper_due_ns ? REST_PER_SEARCH : REST_PER_FIRST_SEARCH;

	name_keeper(chosen, process_find(watch->tracker->processes, chosen->host_pid));
	gauges->next_search_ns = began_ns + (monotonic_ns() - began_ns) * rest;
}

static void remove_gauge(struct gauges *gauges, struct gauge *gauge)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it lets the first entry have one before it */
	HASH_DEL(gauges->by_pid, gauge);
	free(gauge->standing.workload);
	free(gauge->standing.keeper);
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
	if (watch->publisher->shows_keepers) {
		choose_growers(watch, gauges);
		search_for_keeper(watch, gauges);
	}
	*sweep->standings = (struct standings){gauges->rows, count, monotonic_ns()};
}

static void release(void *state)
{
	struct gauges *gauges = state;

	for (struct gauge *gauge = gauges->by_pid; gauge; gauge = gauge->hh.next) {
		free(gauge->standing.workload);
		free(gauge->standing.keeper);
	}
	HASH_FREE_ALL(gauges->by_pid);
	free(gauges->rows);
}

const struct watcher gauges_watcher = {
	{[EVENT_SWEEP_BEGINS] = begin_sweep, [EVENT_LEVELS] = on_levels, [EVENT_SWEEP_ENDS] = end_sweep},
	sizeof(struct gauges),
	release};
