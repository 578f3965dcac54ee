/* A watcher follows one subject. It owns its state, and hears only the events that it has a handler for. */
#pragma once

#include "user/diagnose/limit/standing.h"
#include "user/engine/log_feed.h"
#include "user/engine/publisher.h"

/* What a watcher works with. Watchers know nothing of each other, and share only the model. */
struct watch {
	const struct trace_settings *settings;
	struct probes *probes;
	struct log_feed *log;
	struct tracker *tracker;
	struct publisher *publisher;
	uint64_t *next_turn_ns; /* see watch_wake_by() */
	void *state; /* its own: `state_size` bytes, which start as all zero */
};

/* `event` points to the struct of its kind. `process` is NULL if the event has none that is known. */
typedef void watch_handler(const struct watch *watch, struct process *process, const void *event);

struct watcher {
	watch_handler *on[EVENT_KINDS];
	size_t state_size;
	void (*release)(void *state); /* may be NULL */
};

/* EVENT_SWEEP_BEGINS and EVENT_SWEEP_ENDS. */
struct sweep_event {
	struct event header;
	bool failed;
	struct standings *standings; /* where to put them, if they were asked for */
};

/* Asks for the next EVENT_TURN to come no later than that. It holds for one turn. */
static inline void watch_wake_by(const struct watch *watch, uint64_t time_ns)
{
	*watch->next_turn_ns = smaller(*watch->next_turn_ns, time_ns);
}

static inline struct finding finding_about(const struct process *process, uint64_t time_ns)
{
	return (struct finding){.count = 1, .time_ns = time_ns, .process = process->identity};
}

/* Returns a reference. For a finding, one frame is better than none. */
static inline struct stack *some_stack(const struct process *process, const struct event *event)
{
	return stack_ref(event->stack) ?: stack_from_ip(event->ip, process->space->code);
}

/* The probes' counters. What is lost includes the log's lines, and what the outputs had no room for. */
static inline struct probe_counters watch_counters(const struct watch *watch)
{
	struct probe_counters counters;

	probes_counters(watch->probes, &counters);
	counters.lost += watch->log->log.lost + publisher_dropped(watch->publisher);
	return counters;
}

/* Returns a new array: the probes' hooks, and then the log. */
static inline struct hook_state *watch_hooks(const struct watch *watch, size_t *count)
{
	const struct hook_state *of_probes = probes_hooks(watch->probes, count);
	struct hook_state *hooks = must_calloc(*count + 1, sizeof(*hooks));

	memcpy(hooks, of_probes, *count * sizeof(*hooks));
	hooks[(*count)++] = watch->log->hook;
	return hooks;
}

/* Under its owner, which need not be the process that dies of it. */
static inline void publish_gpu_error(const struct watch *watch, struct fold *fold)
{
	struct process *owner =
		tracker_find_logged(watch->tracker, fold->finding.process.host_pid, fold->finding.time_ns);

	publish_fold(watch->publisher, owner ?: &watch->tracker->nobody, fold);
}
