/*
 * Go's heap profile goes with its process, which gives no notice. So it is read again whenever the process
 * has grown. One that does not grow costs nothing.
 */
#include "user/base/clock.h"
#include "user/base/machine.h"
#include "user/engine/heap/go_profile.h"
#include "user/engine/watchers/watchers.h"
#include "user/symbols/go/profile.h"

#define SCAN_INTERVAL (10 * MILLISECOND)
#define RISE_PERCENT 4

/* After this long, any rise will do. */
#define STALE (5 * SECOND)

/* Over all processes, the time between two readings is this many times what the first took. */
#define REST_FACTOR 50

/* Of files, for a program that the probes cannot tell to be Go's. */
#define MOST_BLIND_SEARCHES 4

struct go_profiles {
	uint64_t next_ns;
	bool has_news; /* some Go program has touched memory since all were up to date */
};

static bool may_be_in_go(const struct process *process, const struct touch_event *touch)
{
	const struct code_range *range = code_map_find(process->space->code, touch->header.ip);

	if (!range || range->binary->is_internal)
		return false;
	return touch->runs_go || ((ON_ARM64 || process->identity.bits != 64) &&
				  process->heap->go.searches++ < MOST_BLIND_SEARCHES);
}

static void on_touch(const struct watch *watch, struct process *process, const void *data)
{
	const struct touch_event *touch = data;
	struct go_profiles *state = watch->state;
	struct heap *heap = process->heap;

	if (!heap)
		return;
	if (!heap->go.code_address && may_be_in_go(process, touch) &&
	    go_profile_locate(process, touch->header.ip))
		heap->gaps |= GAP_MOVING_HEAP;
	if (!go_profile_is_readable(process))
		return;
	tracker_enlist_runtime_user(watch->tracker, process);
	state->has_news = true;
}

static bool is_due(const struct process *process, uint64_t now)
{
	if (!go_profile_is_readable(process))
		return false;

	const struct go_heap *go = &process->heap->go;
	uint64_t rise = now > go->read_ns + STALE ? 0 : go->read_at / 100 * RISE_PERCENT;

	return process->growth.peak.own >= go->read_at + larger(rise, LEAST_GROWTH);
}

/* Whichever has waited longest. */
static struct process *next_due(const struct watch *watch, uint64_t now)
{
	struct process *process, *next = NULL;

	for_each_runtime_user(process, watch->tracker)
		if (is_due(process, now) && (!next || process->heap->go.read_ns < next->heap->go.read_ns))
			next = process;
	return next;
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct go_profiles *state = watch->state;
	uint64_t now = monotonic_ns();

	if (!state->has_news)
		return;
	if (now >= state->next_ns) {
		process = next_due(watch, now);
		state->has_news = process;
		state->next_ns =
			now + larger(SCAN_INTERVAL, process ? go_profile_take(process) * REST_FACTOR : 0);
	}
	watch_wake_by(watch, state->next_ns);
}

const struct watcher go_profiles_watcher = {{[EVENT_TOUCH] = on_touch, [EVENT_TURN] = on_turn},
					    .state_size = sizeof(struct go_profiles)};
