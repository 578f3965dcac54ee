/*
 * The limits that a runtime sets itself, of which the kernel knows nothing. An error is heard of in up to
 * three ways: by a breakpoint, by the runtime's own count, and by the message that the process dies with.
 */
#include "user/base/clock.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/engine/watchers/watchers.h"
#include "user/symbols/runtime/live.h"

#define SHORTEST_INTERVAL (5 * MILLISECOND)
#define CLOSE_INTERVAL (100 * MILLISECOND)
#define CALM_INTERVAL (250 * MILLISECOND)

/* Where a whole machine or cgroup is traced, each is this much longer. */
#define CROWD_FACTOR 10

/* The loop must get back to the ring, however many runtimes there are. */
#define MOST_READINGS 16

struct readings {
	uint64_t scanned_ns;
};

static unsigned crowd_factor(const struct watch *watch)
{
	return traces_named_processes(watch->settings) ? 1 : CROWD_FACTOR;
}

/* NULL if nothing can be said. A new one has counted nothing, and has not been told. */
static struct fold *need_fold(struct process *process, const struct runtime_refusal *refusal,
			      uint64_t time_ns)
{
	struct fold *fold = process_runtime_limit(process, cause_of_pool(refusal->pool));
	struct finding finding = finding_about(process, time_ns);

	if (fold || !diagnose_runtime_limit(process, refusal, &finding))
		return fold;
	finding.count = 0;
	fold = fold_new(&finding);
	LL_PREPEND(process->folds, fold);
	return fold;
}

/* A death's report should show the latest. */
static void add_evidence(struct fold *fold, struct stack *stack, const char *message)
{
	if (stack) {
		stack_unref(fold->finding.stack);
		fold->finding.stack = stack_ref(stack);
	}
	if (message[0])
		set_text(fold->finding.limit.message, "%s", message);
}

/* The process is about to go, and with it the value of its limit. */
static void read_limits(const struct watch *watch, struct process *process, const void *data)
{
	struct runtime_use *use = process->runtime;

	if (use && use->build.recognition == RUNTIME_KNOWN && !use->reading.limits[POOL_HEAP])
		(void)runtime_read(process, &use->reading);
}

static void on_throw(const struct watch *watch, struct process *process, const void *data)
{
	const struct event *event = data;
	struct runtime_use *use = process->runtime;

	if (!use || !use->thrown.stack)
		return;
	read_limits(watch, process, event);

	struct runtime_refusal refusal = {process_runtime(process), .pool = use->thrown.pool};
	struct fold *fold = need_fold(process, &refusal, event->time_ns);

	if (!fold->delivery.count)
		identity_set_thread(&fold->finding.process, event);
	/* What reports the first error runs out of memory in its turn. */
	if (!fold->finding.stack || event->time_ns > fold->latest_ns + SECOND)
		add_evidence(fold, use->thrown.stack, use->thrown.message);
	stack_unref(use->thrown.stack);
	use->thrown.stack = NULL;
	use->watch.errors[refusal.pool]++;
	count_repeats(watch->publisher, fold, 1, event->time_ns);
	publish_fold(watch->publisher, process, fold);
}

/* For a reading that is a turn old: a breakpoint's record of the same error, which says more, comes first. */
static void count_errors(const struct watch *watch, struct process *process)
{
	struct runtime_use *use = process->runtime;

	for (enum runtime_pool pool = 0; pool < POOLS; pool++) {
		uint64_t times = subtract_capped(use->reading.errors[pool], use->watch.errors[pool]);
		struct runtime_refusal refusal = {process_runtime(process), .pool = pool};
		struct fold *fold = times ? need_fold(process, &refusal, use->watch.read_ns) : NULL;

		if (!fold)
			continue;
		use->watch.errors[pool] += times;
		count_repeats(watch->publisher, fold, times, use->watch.read_ns);
		publish_fold(watch->publisher, process, fold);
	}
}

/* A young process is read often, as it may not live long. */
static uint64_t interval_of(const struct watch *watch, const struct runtime_use *use, uint64_t now)
{
	uint64_t interval = heap_is_half_full(&use->reading) ? CLOSE_INTERVAL : CALM_INTERVAL;

	return smaller(interval * crowd_factor(watch), SHORTEST_INTERVAL + (now - use->watch.first_ns) / 4);
}

static void take_reading(const struct watch *watch, struct process *process, uint64_t now)
{
	struct runtime_use *use = process->runtime;
	struct finding finding = finding_about(process, now);
	bool has_figures = use->reading.limits[POOL_HEAP];
	uint64_t kept = use->reading.heap_kept;

	if (!runtime_read(process, &use->reading)) {
		use->watch.next_ns = UINT64_MAX;
		return;
	}
	/* There is no figure in the middle of a collection. */
	use->reading.heap_kept = use->reading.heap_kept ?: kept;
	if (!has_figures && process->predates_trace)
		memcpy(use->watch.errors, use->reading.errors, sizeof(use->watch.errors));
	use->watch.first_ns = use->watch.first_ns
				      ?: process->predates_trace ? smaller(process->start_ns, now)
								 : now;
	use->watch.read_ns = now;
	use->watch.next_ns = now + interval_of(watch, use, now);

	const struct fold *reached = process_runtime_limit(process, CAUSE_HEAP);
	bool is_too_late = use->reading.errors[POOL_HEAP] > use->watch.errors[POOL_HEAP] ||
			   (reached && now < reached->latest_ns + 10 * SECOND);

	if (diagnose_runtime_heap(use, watch->settings->probes.warn_percent, &finding) && !is_too_late)
		publish(watch->publisher, process, &finding);
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	struct readings *state = watch->state;
	uint64_t now = monotonic_ns();
	size_t taken = 0;

	if (now < state->scanned_ns + SHORTEST_INTERVAL * crowd_factor(watch))
		return;
	state->scanned_ns = now;
	for_each_runtime_user(process, watch->tracker) {
		const struct runtime_use *use = process->runtime;

		if (!use || use->build.recognition != RUNTIME_KNOWN || process->exited_ns ||
		    process->death_told)
			continue;
		count_errors(watch, process);
		if (now >= use->watch.next_ns && taken++ < MOST_READINGS)
			take_reading(watch, process, now);
		watch_wake_by(watch,
			      larger(use->watch.next_ns, now + SHORTEST_INTERVAL * crowd_factor(watch)));
	}
}

/* V8 aborts on the thread that it has refused, straight after its message. */
static struct stack *stack_of_abort(const struct process *process, const struct last_words *words)
{
	for (size_t i = 0; words->refusal.runtime == RUNTIME_V8 && i < process->fault_count; i++)
		if (process->faults[i].signal.header.time_ns >= words->time_ns)
			return process->faults[i].stack;
	return NULL;
}

/* The finding is told only if the death is put down to it. */
static void hear_refusal(const struct watch *watch, struct process *process, const struct last_words *words)
{
	struct fold *fold = need_fold(process, &words->refusal, words->time_ns);

	if (!fold)
		return;
	if (!fold->finding.stack || words->time_ns > fold->latest_ns + SECOND)
		add_evidence(fold, words->stack ?: stack_of_abort(process, words), "");
	if (!fold->finding.limit.message[0])
		add_evidence(fold, NULL, words->text);
	fold->finding.limit.limit = words->refusal.limit ?: fold->finding.limit.limit;
	count_repeats(watch->publisher, fold, !fold->finding.count, words->time_ns);
	/* The death's report follows at once, and says it all. */
	fold->delivery.foretold = true;
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct last_words *words = process->last_words;
	bool was_said = words && words->refusal.runtime;

	if (was_said && words->refusal.pool != POOLS)
		hear_refusal(watch, process, words);
	else if (process->runtime)
		count_errors(watch, process);
	if (was_said && words->refusal.pool == POOLS)
		hear_refusal(watch, process, words);
}

const struct watcher runtime_limits_watcher = {{[EVENT_THROW] = on_throw,
						[EVENT_OUTCRY] = read_limits,
						[EVENT_TURN] = on_turn,
						[EVENT_EXIT] = on_process_exit},
					       .state_size = sizeof(struct readings)};
