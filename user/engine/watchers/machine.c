/* Warns before the machine runs out of memory, and has --detail auto follow whoever is filling it. */
#include "user/base/clock.h"
#include "user/diagnose/pressure/pressure.h"
#include "user/engine/fillers.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/machine_memory.h"

/* It looks again before even this rate could have brought the warning. */
#define FASTEST_FILLING_PER_MS (4 * MIB)
#define SHORTEST_PAUSE (50 * MILLISECOND)

/* Gains are counted from when the machine was this much emptier. */
#define LATEST_RISE (WHOLE_LEVEL / 5)

/* Short of --all, a machine that others have filled is no finding about what is traced. */
#define LEAST_TRACED_SHARE 8

/* On a machine that is half full, a process is followed while it gains this part of it. */
#define LEAST_GROWER_SHARE 100

struct machine_state {
	uint64_t next_look_ns;
};

static bool traced_have_a_part(const struct watch *watch, uint64_t total)
{
	uint64_t own = 0;

	for (const struct process *process = watch->tracker->processes; process; process = process->hh.next)
		own += process->exited_ns ? 0 : process->growth.latest.own;
	return watch->settings->probes.scope == SCOPE_ALL || own >= total / LEAST_TRACED_SHARE;
}

static uint64_t rising_since(const struct cgroup_watch *machine)
{
	size_t i = machine->level_count - 1;

	while (i && machine->levels[i].value + LATEST_RISE > machine->level)
		i--;
	return machine->levels[i].time_ns;
}

static void warn(const struct watch *watch, const struct cgroup_pressure *pressure, uint64_t now)
{
	const struct cgroup_watch *machine = &watch->tracker->machine;
	struct fillers fillers = read_fillers(watch->tracker, NULL, rising_since(machine), NULL);
	struct filling filling = {0};

	list_fillers(&fillers, machine->limit, &filling);

	struct process *process = process_find(watch->tracker->processes, filling.by->host_pid);
	uint64_t own = 0;

	for (size_t i = 0; i < fillers.count; i++)
		own = fillers.each[i].host_pid == filling.by->host_pid ? fillers.each[i].bytes : own;
	free(fillers.each);
	if (!process || process->death_told)
		return;

	struct finding finding = finding_about(process, now);

	finding.filling = filling;
	diagnose_machine_near_limit(machine, pressure, own, &finding);
	publish(watch->publisher, process, &finding);
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct machine_state *state = watch->state;
	struct cgroup_watch *machine = &watch->tracker->machine;
	unsigned warn_percent = watch->settings->probes.warn_percent;
	uint64_t now = ((const struct event *)data)->time_ns;
	struct cgroup_pressure pressure;

	if (now < state->next_look_ns)
		return;
	machine->path = "";
	machine->allowed = machine->limit = machine_read_pressure(&pressure);
	machine->unreclaimable = pressure.unreclaimable;

	uint32_t level = level_from(machine->unreclaimable / PAGE_BYTES, machine->limit / PAGE_BYTES);
	uint64_t room = subtract_capped(machine->limit / 100 * warn_percent, machine->unreclaimable);
	bool is_anothers = level >= warn_level_of(warn_percent) && !machine->crossed &&
			   !traced_have_a_part(watch, machine->limit);

	probes_set_machine_level(watch->probes, level);
	if (!is_anothers && cgroup_watch_crosses(machine, level, now, warn_percent))
		warn(watch, &pressure, now);
	state->next_look_ns =
		now + (machine->crossed || !machine->limit
			       ? SECOND
			       : smaller(SECOND, larger(SHORTEST_PAUSE,
							room / FASTEST_FILLING_PER_MS * MILLISECOND)));
}

/* The probes notice a process that takes much of the machine at once. This finds the slow ones. */
static void choose_growers(const struct watch *watch)
{
	const struct cgroup_watch *machine = &watch->tracker->machine;
	uint32_t growers[MAX_GROWERS] = {0};
	uint64_t gains[MAX_GROWERS] = {0};

	for (const struct process *process = machine->level >= WHOLE_LEVEL / 2 ? watch->tracker->processes
									       : NULL;
	     process; process = process->hh.next) {
		uint64_t gain = process->exited_ns ? 0 : growth_of_late(&process->growth);
		size_t least = 0;

		if (gain < machine->limit / LEAST_GROWER_SHARE)
			continue;
		for (size_t i = 1; i < MAX_GROWERS; i++)
			least = gains[i] < gains[least] ? i : least;
		if (gain > gains[least]) {
			gains[least] = gain;
			growers[least] = process->host_pid;
		}
	}
	probes_set_growers(watch->probes, growers);
}

static void begin_sweep(const struct watch *watch, struct process *process, const void *data)
{
	watch->tracker->machine.biggest_host_pid = watch->tracker->machine.biggest_bytes = 0;
}

static void on_levels(const struct watch *watch, struct process *process, const void *data)
{
	const struct levels_event *event = data;
	struct cgroup_watch *machine = &watch->tracker->machine;

	if (process && !process->exited_ns && event->own >= machine->biggest_bytes) {
		machine->biggest_bytes = event->own;
		machine->biggest_host_pid = process->host_pid;
	}
}

static void end_sweep(const struct watch *watch, struct process *process, const void *data)
{
	/* top chooses its own. */
	if (!watch->publisher->shows_keepers)
		choose_growers(watch);
}

const struct watcher machine_watcher = {{[EVENT_TURN] = on_turn,
					 [EVENT_SWEEP_BEGINS] = begin_sweep,
					 [EVENT_LEVELS] = on_levels,
					 [EVENT_SWEEP_ENDS] = end_sweep},
					.state_size = sizeof(struct machine_state)};
