/* Finds the runtime that a process has loaded, tells the probes where it keeps things, and keeps its
 * routines. */
#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/symbols/runtime/live.h"
#include "user/words/trace.h"

#define INSPECTED_FILES_CAP 1024
#define FIRST_RETRY (5 * MILLISECOND)
#define TRIM_INTERVAL (10 * SECOND)

struct inspected {
	struct file_key {
		struct binary_id file;
		uint64_t file_offset;
		uint64_t user;
	} key;
	struct runtime_build *build; /* NULL if the file is no runtime's */
	UT_hash_handle hh;
};

/* A process whose runtime had not yet started. */
struct early {
	uint32_t host_pid;
	uint64_t code_start;
	uint64_t first_ns;
	uint64_t next_ns;
	UT_hash_handle hh;
};

struct runtimes {
	struct inspected *files; /* the one that was mapped longest ago first */
	size_t build_count;
	uint64_t latest_id;
	struct early *early;
	uint64_t looked_ns;
	uint64_t trimmed_ns;
};

static void forget_file(const struct watch *watch, struct inspected *inspected)
{
	struct runtimes *state = watch->state;

	if (inspected->build) {
		probes_forget_runtime(watch->probes, inspected->build);
		state->build_count--;
	}
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(state->files, inspected);
	free(inspected->build);
	free(inspected);
}

static bool is_in_use(const struct watch *watch, const struct runtime_build *build)
{
	const struct process *process;

	if (!build)
		return false;
	for_each_runtime_user(process, watch->tracker)
		if (process->runtime && process->runtime->build.id == build->id)
			return true;
	return false;
}

static bool make_room(const struct watch *watch, bool for_build)
{
	struct runtimes *state = watch->state;
	bool of_build = for_build && state->build_count == MAX_RUNTIME_BUILDS;

	if (!of_build && HASH_COUNT(state->files) < INSPECTED_FILES_CAP)
		return true;
	for (struct inspected *oldest = state->files; oldest; oldest = oldest->hh.next) {
		if ((of_build && !oldest->build) || is_in_use(watch, oldest->build))
			continue;
		forget_file(watch, oldest);
		return true;
	}
	return false;
}

static void remember_file(const struct watch *watch, const struct file_key *key, struct runtime_build *build)
{
	struct runtimes *state = watch->state;

	if (!make_room(watch, build->recognition))
		return;

	struct inspected *inspected = must_calloc(1, sizeof(*inspected));

	inspected->key = *key;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes a removed entry to be still first */
	HASH_ADD(hh, state->files, key, sizeof(*key), inspected);
	if (!build->recognition)
		return;
	build->id = ++state->latest_id;
	inspected->build = memcpy(must_calloc(1, sizeof(*build)), build, sizeof(*build));
	state->build_count++;
	if (build->recognition == RUNTIME_KNOWN)
		probes_add_runtime(watch->probes, build);
	else if (traces_named_processes(watch->settings))
		publish_remark(watch->publisher, unknown_runtime_remark(build->version).text);
}

static enum recognition recognize(const struct watch *watch, const struct process *process,
				  const struct code_range *range, struct runtime_build *build)
{
	struct runtimes *state = watch->state;
	struct file_key key = {range->binary->id, range->file_offset, process->uid};
	struct inspected *inspected;

	HASH_FIND(hh, state->files, &key, sizeof(key), inspected);
	if (inspected) {
		/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
		HASH_DEL(state->files, inspected);
		HASH_ADD(hh, state->files, key, sizeof(key), inspected);
		*build = inspected->build ? *inspected->build : (struct runtime_build){0};
	} else if (!runtime_inspect(process, range, build)) {
		return RUNTIME_ABSENT;
	} else if (build->recognition != RUNTIME_TOO_EARLY) {
		remember_file(watch, &key, build);
	}
	return build->recognition;
}

static void use_runtime(const struct watch *watch, struct process *process, const struct runtime_use *use)
{
	tracker_enlist_runtime_user(watch->tracker, process);
	process->runtime = must_calloc(1, sizeof(*use));
	*process->runtime = *use;
	process->runtime->thrown.stack = NULL;
}

static void wait_for(struct runtimes *state, const struct process *process, const struct code_range *range)
{
	uint64_t now = monotonic_ns();
	struct early *early;

	HASH_FIND(hh, state->early, &process->host_pid, sizeof(uint32_t), early);
	if (!early) {
		early = must_calloc(1, sizeof(*early));
		*early = (struct early){process->host_pid, range->start, .first_ns = now};
		HASH_ADD(hh, state->early, host_pid, sizeof(uint32_t), early);
	}
	/* A program can load a runtime and never start it. */
	early->next_ns = now + FIRST_RETRY + (now - early->first_ns) / 4;
}

static void stop_waiting(const struct watch *watch, struct process *process, const void *data)
{
	struct runtimes *state = watch->state;
	struct early *early;

	HASH_FIND(hh, state->early, &process->host_pid, sizeof(uint32_t), early);
	if (!early)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(state->early, early);
	free(early);
}

/* Returns whether it has to be looked at again. Of two runtimes in one process, the first is followed. */
static bool examine(const struct watch *watch, struct process *process, const struct code_range *range)
{
	struct runtime_use use = {0};

	if (process->runtime || !range || !may_be_runtime(process, range))
		return false;

	enum recognition recognition = recognize(watch, process, range, &use.build);

	if (recognition == RUNTIME_TOO_EARLY)
		wait_for(watch->state, process, range);
	if (recognition == RUNTIME_TOO_EARLY || recognition == RUNTIME_ABSENT)
		return recognition;
	use.base = range->start - use.build.code_address;
	use_runtime(watch, process, &use);
	if (recognition == RUNTIME_KNOWN)
		probes_set_runtime(watch->probes, process->host_pid, process->image_id, &use);
	return false;
}

static void examine_all(const struct watch *watch, struct process *process)
{
	const struct code_map *code = process->space->code;

	for (size_t i = 0; code && i < code->count; i++)
		(void)examine(watch, process, &code->ranges[i]);
}

static void on_mapping(const struct watch *watch, struct process *process, const void *data)
{
	const struct mapping_event *event = data;

	if (event->area.traits & AREA_PATHS && !(event->area.traits & AREA_FAULTED))
		(void)examine(watch, process, code_map_find(process->space->code, event->area.start));
}

static void on_arrival(const struct watch *watch, struct process *process, const void *data)
{
	const struct arrival_event *event = data;
	const struct process *parent = process_find(watch->tracker->processes, event->forker_host_pid);

	if (event->arrival == ARRIVAL_FOUND)
		examine_all(watch, process);
	if (event->arrival != ARRIVAL_FORKED || !parent || !parent->runtime || process->runtime)
		return;
	use_runtime(watch, process, parent->runtime);
	/* The parent may have forked before the probes knew its runtime. */
	if (process->runtime->build.recognition == RUNTIME_KNOWN)
		probes_set_runtime(watch->probes, process->host_pid, process->image_id, process->runtime);
}

static void retry(const struct watch *watch, struct process *process, const void *data)
{
	struct runtimes *state = watch->state;
	struct early *early, *next;

	HASH_ITER(hh, state->early, early, next) {
		process = process_find(watch->tracker->processes, early->host_pid);
		if (process && monotonic_ns() >= early->next_ns &&
		    !examine(watch, process, code_map_find(process->space->code, early->code_start)))
			stop_waiting(watch, process, NULL);
		else if (process)
			watch_wake_by(watch, early->next_ns);
	}
}

static void on_part(const struct watch *watch, struct process *process, const void *data)
{
	const struct part_event *event = data;

	routines_add(&process->routines, (const void *)(&event->header + 1), event->bytes,
		     event->header.time_ns);
}

static void each_second(const struct watch *watch, struct process *process, const void *data)
{
	struct runtimes *state = watch->state;
	uint64_t now = monotonic_ns();
	bool trims = now > state->trimmed_ns + TRIM_INTERVAL;

	for (process = watch->tracker->processes; process; process = process->hh.next) {
		/* Its mappings were read again, as after a loss. */
		if (state->looked_ns && process->space->listed_ns > state->looked_ns && !process->exited_ns)
			examine_all(watch, process);
		if (trims)
			routines_trim(&process->routines, now);
	}
	state->looked_ns = now;
	state->trimmed_ns = trims ? now : state->trimmed_ns;
}

static void release(void *data)
{
	struct runtimes *state = data;

	for (struct inspected *inspected = state->files; inspected; inspected = inspected->hh.next)
		free(inspected->build);
	HASH_FREE_ALL(state->files);
	HASH_FREE_ALL(state->early);
}

const struct watcher runtimes_watcher = {{[EVENT_MAPPING] = on_mapping,
					  [EVENT_ARRIVAL] = on_arrival,
					  [EVENT_PART] = on_part,
					  [EVENT_PROGRAM_ENDS] = stop_waiting,
					  [EVENT_TURN] = retry,
					  [EVENT_SECOND] = each_second},
					 sizeof(struct runtimes),
					 release};
