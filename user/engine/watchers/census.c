/*
 * A census needs a live process, and one that dies or exits gives no notice. So it is taken again whenever a
 * heap has reached a new height. One that only fills and empties reaches none, and costs nothing.
 */
#include "user/engine/heap/census.h"

#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"

#define SCAN_INTERVAL (50 * MILLISECOND)

/* A runtime takes this much as it starts. */
#define LEAST_HEIGHT (48 * MIB)
#define LEAST_RISE (4 * MIB)
#define RISE_PERCENT 10

/* After this long, any rise will do. */
#define STALE (30 * SECOND)

/* Over all processes, the time between two is this many times what the first took. */
#define REST_FACTOR 33
#define LEAST_REST_FACTOR 8

#define MOST_AT_END 16

struct censuses {
	uint64_t next_ns;
};

static bool has_risen(uint64_t height, uint64_t mark, bool is_stale)
{
	return height >= mark + (is_stale ? LEAST_GROWTH : larger(LEAST_RISE, mark / 100 * RISE_PERCENT));
}

static struct heap_heights heights_of(const struct process *process)
{
	const struct runtime_reading *reading = &process->runtime->reading;

	return (struct heap_heights){growth_at_peak(&process->growth), reading->used[POOL_HEAP],
				     reading->heap_kept};
}

/* It takes G1 many cycles to show what is kept. */
static bool is_half_used(const struct runtime_reading *reading)
{
	return heap_is_half_full(reading) ||
	       (reading->limits[POOL_HEAP] && reading->used[POOL_HEAP] >= reading->limits[POOL_HEAP] / 2);
}

static bool is_due(const struct process *process, uint64_t now)
{
	static const struct heap none;
	const struct heap *heap = process->heap ?: &none;
	const struct heap_heights *marks = &heap->census_marks;

	if (!census_is_possible(process))
		return false;

	struct heap_heights heights = heights_of(process);
	bool is_stale = now > heap->census_tried_ns + STALE;

	if (!is_half_used(&process->runtime->reading) &&
	    (!process->space->tracked || larger(process->growth.peak.own, heights.used) < LEAST_HEIGHT))
		return false;
	return has_risen(heights.grown, marks->grown, is_stale) ||
	       has_risen(heights.used, marks->used, is_stale) ||
	       has_risen(heights.kept, marks->kept, is_stale);
}

static uint64_t tried_ns(const struct process *process)
{
	return process->heap ? process->heap->census_tried_ns : 0;
}

/* Whichever has waited longest. */
static struct process *next_due(const struct watch *watch, uint64_t now)
{
	struct process *process, *next = NULL;

	for_each_runtime_user(process, watch->tracker)
		if (is_due(process, now) && (!next || tried_ns(process) < tried_ns(next)))
			next = process;
	return next;
}

/* A young process may not live long, and on a busy machine a census spends most of its time waiting. */
static uint64_t rest_after(const struct watch *watch, const struct process *process, uint64_t took_ns,
			   uint64_t now)
{
	uint64_t age = subtract_capped(now, process->start_ns);

	if (!traces_named_processes(watch->settings))
		return took_ns * REST_FACTOR;
	return smaller(took_ns * REST_FACTOR, larger(took_ns * LEAST_REST_FACTOR, age / 4));
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct censuses *state = watch->state;
	uint64_t now = monotonic_ns();

	if (now < state->next_ns)
		return;
	state->next_ns = now + SCAN_INTERVAL;
	process = next_due(watch, now);
	if (!process)
		return;
	state->next_ns += rest_after(watch, process, census_take(process, 0), now);

	struct heap *heap = process->heap;
	struct heap_heights *marks = &heap->census_marks, heights = heights_of(process);

	/* One that ran into a collection is worth a second try. */
	if (heap->census.time_ns < now && ++heap->census_failures % 2)
		return;
	*marks = (struct heap_heights){larger(marks->grown, heights.grown), larger(marks->used, heights.used),
				       larger(marks->kept, heights.kept)};
}

/* Whether a process gets a summary can turn on its latest. */
static void on_trace_end(const struct watch *watch, struct process *process, const void *data)
{
	size_t taken = 0;

	for (process = watch->tracker->processes; process && taken < MOST_AT_END;
	     process = process->hh.next) {
		if (!traces_named_processes(watch->settings) || !census_is_possible(process) ||
		    !tried_ns(process))
			continue;
		census_refresh(process, false);
		taken++;
	}
}

const struct watcher census_watcher = {{[EVENT_TURN] = on_turn, [EVENT_TRACE_ENDS] = on_trace_end},
				       .state_size = sizeof(struct censuses)};
