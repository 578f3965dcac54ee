/* Decides which processes have the words of their heaps sampled, and gives each sampler its events. */
#include "user/base/clock.h"
#include "user/engine/heap/word_sampler.h"
#include "user/engine/watchers/watchers.h"
#include "user/model/stack/known_files.h"

/* Most programs take this much as they start. */
#define LEAST_SAMPLED_GROWTH (2 * MIB)

struct sampled {
	uint32_t host_pid;
	struct probes *probes; /* while it has a watchpoint */
	size_t code_count; /* when its libraries were last looked at */
	struct word_sampler sampler;
	UT_hash_handle hh;
};

struct last_writers {
	struct sampled *table;
};

static struct sampled *find_sampled(const struct watch *watch, const struct process *process)
{
	struct sampled *sampled;

	HASH_FIND(hh, ((struct last_writers *)watch->state)->table, &process->host_pid, sizeof(uint32_t),
		  sampled);
	return sampled;
}

/* NULL ends it. */
static void follow_threads(struct sampled *sampled, struct probes *probes)
{
	if (probes != sampled->probes)
		probes_set_watched(probes ?: sampled->probes, sampled->host_pid, probes);
	sampled->probes = probes;
}

static void stop(struct last_writers *state, struct sampled *sampled)
{
	if (!sampled)
		return;
	sampler_stop(&sampled->sampler);
	follow_threads(sampled, NULL);
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(state->table, sampled);
	free(sampled);
}

static bool has_library(const struct process *process, bool (*is_wanted)(const char *path))
{
	const struct code_map *code = process->space->code;

	for (size_t i = 0; code && i < code->count; i++)
		if (is_wanted(code->ranges[i].binary->path))
			return true;
	return false;
}

/* A runtime may be loaded at any time, and is recognised a little later. */
static void suit_to_runtime(struct sampled *sampled, struct process *process)
{
	struct word_sampler *sampler = &sampled->sampler;
	const struct code_map *code = process->space->code;
	enum runtime runtime = process_runtime(process);

	if (code && code->count != sampled->code_count) {
		sampled->code_count = code->count;
		sampler->only_in_malloc |= has_library(process, is_collector_file);
		sampler->has_other_malloc = has_library(process, is_allocator_library);
	}
	sampler->only_in_malloc |=
		process->heap->go.code_address || (runtime != RUNTIME_NATIVE && runtime != RUNTIME_PYTHON);
	process->heap->gaps |= sampler->only_in_malloc ? GAP_MOVING_HEAP : 0;
	/* Two registers wait for a JVM's OutOfMemoryError. */
	sampler->most_words = runtime == RUNTIME_JVM ? 1 : WATCHED_WORDS;
}

/* One that has not grown for a minute gives up its place. */
static bool make_room(const struct watch *watch)
{
	struct last_writers *state = watch->state;

	for (struct sampled *sampled = state->table;
	     sampled && HASH_COUNT(state->table) == MAX_WATCHED_PROCESSES; sampled = sampled->hh.next) {
		if (monotonic_ns() > sampled->sampler.rose_ns + 60 * SECOND) {
			stop(state, sampled);
			break;
		}
	}
	return HASH_COUNT(state->table) < MAX_WATCHED_PROCESSES;
}

static struct sampled *start(const struct watch *watch, struct process *process)
{
	struct last_writers *state = watch->state;

	if (!process->heap || growth_at_peak(&process->growth) < LEAST_SAMPLED_GROWTH)
		return NULL;
	/* The kernel is given the ids of threads, and so /proc must have memtrace's own. */
	if (watch->settings->no_watchpoints || process->proc_id != process->identity.pid ||
	    !make_room(watch)) {
		process->heap->gaps |=
			watch->settings->no_watchpoints ? GAP_WATCHPOINTS_OFF : GAP_NO_WATCHPOINTS;
		return NULL;
	}

	struct sampled *sampled = must_calloc(1, sizeof(*sampled));

	sampled->host_pid = process->host_pid;
	sampler_start(&sampled->sampler, process);
	HASH_ADD(hh, state->table, host_pid, sizeof(uint32_t), sampled);
	return sampled;
}

static void on_touch(const struct watch *watch, struct process *process, const void *data)
{
	struct sampled *sampled = find_sampled(watch, process) ?: start(watch, process);

	if (sampled)
		sampler_hear_touch(&sampled->sampler, watch->probes, data);
}

static void on_write(const struct watch *watch, struct process *process, const void *data)
{
	const struct write_event *event = data;
	struct sampled *sampled = find_sampled(watch, process);

	if (event->header.stack)
		event->header.stack->copy->has_just_run = true;
	if (sampled)
		sampler_hear_write(&sampled->sampler, event);
}

static void on_thread(const struct watch *watch, struct process *process, const void *data)
{
	struct sampled *sampled = find_sampled(watch, process);

	if (sampled)
		sampler_hear_thread(&sampled->sampler, watch->probes, ((const struct event *)data)->tid);
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct last_writers *state = watch->state;
	struct sampled *sampled, *next;

	HASH_ITER(hh, state->table, sampled, next) {
		process = process_find(watch->tracker->processes, sampled->host_pid);
		if (!process || !process->heap || !process->space->tracked || process->death_told) {
			stop(state, sampled);
			continue;
		}
		suit_to_runtime(sampled, process);
		watch_wake_by(watch, sampler_tend(&sampled->sampler, watch->probes, process, monotonic_ns()));
		follow_threads(sampled, sampler_is_watching(&sampled->sampler) ? watch->probes : NULL);
	}
}

static void on_program_end(const struct watch *watch, struct process *process, const void *data)
{
	stop(watch->state, find_sampled(watch, process));
}

static void release(void *data)
{
	struct last_writers *state = data;

	while (state->table)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes a removed entry to be still first */
		stop(state, state->table);
}

const struct watcher last_writers_watcher = {{[EVENT_TOUCH] = on_touch,
					      [EVENT_WRITE] = on_write,
					      [EVENT_THREAD] = on_thread,
					      [EVENT_TURN] = on_turn,
					      [EVENT_PROGRAM_ENDS] = on_program_end},
					     sizeof(struct last_writers),
					     release};
