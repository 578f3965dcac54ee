/*
 * Who is near a limit. The probes watch a process's own four. A cgroup's is judged here, because only its
 * memory.stat says how much of it is page cache: when a probe sees a process grow in it, and at each sweep.
 */
#include "user/base/clock.h"
#include "user/diagnose/pressure/filling.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/engine/fillers.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/cgroup.h"
#include "user/host/proc.h"

#define READ_INTERVAL (10 * MILLISECOND)

/* A pod's limit is often its one container's, and they fill together. */
#define SAME_FILLING (60 * SECOND)

static struct cgroup_watch *need_cgroup(const struct watch *watch, const struct cgroup_event *event)
{
	struct cgroup_watch *cgroup = cgroup_watch_find(watch->tracker->cgroups, event->id);

	if (!cgroup && HASH_COUNT(watch->tracker->cgroups) == MAX_CGROUPS)
		return NULL;
	if (!cgroup) {
		cgroup = must_calloc(1, sizeof(*cgroup));
		cgroup->id = event->id;
		cgroup->path = must_strdup(event->path);
		HASH_ADD(hh, watch->tracker->cgroups, id, sizeof(cgroup->id), cgroup);
	}
	/* A lower limit is no growth. */
	if (cgroup->limit != event->limit)
		memset(cgroup->marks, 0, sizeof(cgroup->marks));
	cgroup->limit = event->limit;
	cgroup->charged = event->charged;
	cgroup->seen_ns = event->header.time_ns;
	return cgroup;
}

/* `own_anon` is what a probe saw the process hold, or 0. */
static void judge(const struct watch *watch, struct cgroup_watch *cgroup, struct process *process,
		  uint64_t own_anon, uint64_t own, uint64_t time_ns)
{
	struct cgroup_pressure pressure;

	cgroup->read_ns = monotonic_ns();
	if (!cgroup_read_pressure(cgroup->path, &pressure) && !own_anon)
		return;
	/* What a process brought along is still charged to the cgroup that it came from. */
	own_anon = smaller(own_anon,
			   subtract_capped(cgroup->charged, pressure.usage.file + pressure.usage.shmem +
								    pressure.usage.kernel));
	/* The process has died since, or the statistics lag. */
	if (pressure.usage.anon < own_anon / 10 * 9) {
		pressure.unreclaimable += own_anon - pressure.usage.anon;
		pressure.usage.anon = own_anon;
	}

	uint32_t level = level_from(pressure.unreclaimable / PAGE_BYTES,
				    (cgroup->limit + pressure.swap_room) / PAGE_BYTES);

	cgroup->unreclaimable = pressure.unreclaimable;
	cgroup->allowed = cgroup->limit + pressure.swap_room;
	if (!cgroup_watch_crosses(cgroup, level, time_ns, watch->settings->probes.warn_percent) ||
	    process->death_told ||
	    (process->warned_of == CAUSE_CGROUP_MEMORY && process->warned_cgroup != cgroup->id &&
	     time_ns < process->warned_ns + SAME_FILLING))
		return;

	struct finding finding = finding_about(process, time_ns);
	struct fillers fillers = read_fillers(watch->tracker, cgroup->path, 0, NULL);

	list_fillers(&fillers, cgroup->limit, &finding.filling);
	free(fillers.each);
	diagnose_cgroup_near_limit(cgroup, &pressure, own, &finding);
	finding.limit.setting = heap_setting_against(process, cgroup->limit, own);
	find_mechanism(&pressure.usage, pressure.unreclaimable, &finding.filling);
	process->warned_cgroup = cgroup->id;
	publish(watch->publisher, process, &finding);
}

static void on_cgroup(const struct watch *watch, struct process *process, const void *data)
{
	const struct cgroup_event *event = data;
	struct cgroup_watch *cgroup = need_cgroup(watch, event);
	bool alone_enough = percent(event->own_anon, event->limit) >= watch->settings->probes.warn_percent;

	if (cgroup && process &&
	    ((alone_enough && !cgroup->crossed) || monotonic_ns() > cgroup->read_ns + READ_INTERVAL))
		judge(watch, cgroup, process, event->own_anon, event->own, event->header.time_ns);
}

/* The probes take no lock, so two threads can report one crossing. A new one needs CLEAR_NS below the limit.
 */
static bool is_new_crossing(struct process *process, const struct near_limit_event *event)
{
	uint64_t *latest_ns = &process->crossed_ns[event->limit % LIMIT_COUNT];

	if (*latest_ns && event->header.time_ns < *latest_ns + CLEAR_NS)
		return false;
	*latest_ns = event->header.time_ns;
	return true;
}

static void on_near_limit(const struct watch *watch, struct process *process, const void *data)
{
	const struct near_limit_event *event = data;

	if (!is_new_crossing(process, event))
		return;

	struct finding finding = finding_about(process, event->header.time_ns);

	/* When a sweep finds it, there is no call. */
	if (event->header.ip) {
		identity_set_thread(&finding.process, &event->header);
		finding.stack = some_stack(process, &event->header);
	}
	diagnose_near_limit(event, &finding);
	publish(watch->publisher, process, &finding);
}

static void begin_sweep(const struct watch *watch, struct process *process, const void *data)
{
	for (struct cgroup_watch *cgroup = watch->tracker->cgroups; cgroup; cgroup = cgroup->hh.next)
		cgroup->biggest_host_pid = cgroup->biggest_bytes = 0;
}

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	const struct levels_event *event = data;

	for (size_t i = 0; process && !process->exited_ns && i < LIMITED_ANCESTORS; i++) {
		struct cgroup_watch *cgroup =
			cgroup_watch_find(watch->tracker->cgroups, event->cgroup_ids[i]);

		if (cgroup && event->own >= cgroup->biggest_bytes) {
			cgroup->biggest_bytes = event->own;
			cgroup->biggest_host_pid = event->moved ? 0 : process->host_pid;
		}
	}
}

static void end_sweep(const struct watch *watch, struct process *process, const void *data)
{
	const struct sweep_event *sweep = data;
	struct cgroup_watch *cgroup, *next;

	if (sweep->failed)
		return;
	HASH_ITER(hh, watch->tracker->cgroups, cgroup, next) {
		struct process *biggest = process_find(watch->tracker->processes, cgroup->biggest_host_pid);

		if (biggest) {
			judge(watch, cgroup, biggest, 0, cgroup->biggest_bytes, monotonic_ns());
			/* While its files are there. */
			(void)workload_named(&watch->publisher->containers, biggest->cgroup, false);
		}
		/* A tmpfs keeps it full between two short-lived processes, and that is still one crossing. */
		if (cgroup->seen_ns + (cgroup->crossed ? SAME_FILLING : 0) < sweep->header.time_ns) {
			/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
			HASH_DEL(watch->tracker->cgroups, cgroup);
			free(cgroup->path);
			free(cgroup);
		}
	}
}

static void follow_sysctl(const struct watch *watch, struct process *process, const void *data)
{
	probes_set_max_map_count(watch->probes, proc_max_map_count());
}

const struct watcher limits_watcher = {.on = {[EVENT_NEAR_LIMIT] = on_near_limit,
					      [EVENT_CGROUP] = on_cgroup,
					      [EVENT_SWEEP_BEGINS] = begin_sweep,
					      [EVENT_LEVELS] = on_levels,
					      [EVENT_SWEEP_ENDS] = end_sweep,
					      [EVENT_SECOND] = follow_sysctl}};
