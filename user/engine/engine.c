#include "user/engine/engine.h"

#include <poll.h>
#include <sys/utsname.h>

#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/symbols/symbols.h"
#include "user/worker/worker.h"

/* Routine records do not wake the loop, so it looks this often. */
#define LONGEST_WAIT (50 * MILLISECOND)

#define SWEEP_INTERVAL (5 * SECOND)
#define TRIM_INTERVAL (30 * SECOND)

/* Past this much in copied stacks, the oldest are unwound to free theirs. */
#define COPIED_STACKS_CAP (16 * MIB)

/* A copied stack keeps its binaries open, even those that have been unmapped since. */
#define COPIED_STACK_LIFETIME (5 * SECOND)

#define LIST_WATCHER(name) &name##_watcher,

static const struct watcher *const watchers[] = {WATCHERS(LIST_WATCHER)};

struct engine {
	struct trace_settings settings;
	struct probes *probes;
	struct log_feed log;
	struct tracker tracker;
	struct publisher publisher;
	struct watch watches[ARRAY_SIZE(watchers)];
	char subject[512];
	uint64_t events;
	uint64_t latest_event_ns;
	uint32_t worker_host_pid;
	uint64_t lost_at_last_check;
	uint64_t next_turn_ns;
	uint64_t next_second_ns;
	uint64_t next_sweep_ns;
	uint64_t next_trim_ns;
	uint64_t next_vitals_ns;
};

static void tell_watchers(struct engine *engine, struct process *process, const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++)
		if (watchers[i]->on[event->kind])
			watchers[i]->on[event->kind](&engine->watches[i], process, event);
}

static void announce(struct engine *engine, enum event_kind kind, struct process *process)
{
	tell_watchers(engine, process, &(struct event){kind, .time_ns = monotonic_ns()});
}

static void on_program_end(struct process *process, void *engine)
{
	announce(engine, EVENT_PROGRAM_ENDS, process);
}

/* The probes pass over memtrace itself, but take its worker for any other process. */
static bool is_of_worker(struct engine *engine, const struct event *event)
{
	if (event->kind == EVENT_ARRIVAL && worker_pid() &&
	    ((const struct arrival_event *)event)->task.pid == (uint32_t)worker_pid())
		engine->worker_host_pid = event->host_pid;
	if (!engine->worker_host_pid || event->host_pid != engine->worker_host_pid)
		return false;
	if (event->kind == EVENT_EXIT)
		engine->worker_host_pid = 0;
	return true;
}

static void on_event(const struct event *event, void *context)
{
	struct engine *engine = context;

	/* A sweep and a line say nothing of how far the ring has been read. */
	if (event->kind < EVENT_LEVELS || event->kind == EVENT_XID) {
		engine->events++;
		engine->latest_event_ns = larger(engine->latest_event_ns, event->time_ns);
	}
	if (event->kind >= EVENT_LEVELS) {
		tell_watchers(engine, process_find(engine->tracker.processes, event->host_pid), event);
		return;
	}
	if (is_of_worker(engine, event))
		return;

	struct process *process = tracker_receive(&engine->tracker, event);

	tell_watchers(engine, process, event);
	if (event->kind == EVENT_EXIT)
		tracker_bury(&engine->tracker, process, (const struct exit_event *)event);
	while (event->stack && stack_copied_bytes() > COPIED_STACKS_CAP)
		stack_unwind(stack_oldest_copy());
}

static struct process *find_target(const struct engine *engine, uint32_t pid)
{
	for (struct process *process = engine->tracker.processes; process; process = process->hh.next)
		if (process->identity.pid == pid)
			return process;
	return NULL;
}

static int name_subject(struct engine *engine)
{
	const struct trace_settings *settings = &engine->settings;
	size_t descendants = subtract_capped(engine->tracker.live_processes, settings->pid_count);
	char name[256];

	text_clean(name, sizeof(name), settings->command ?: settings->probes.cgroup ?: "", sizeof(name));
	if (settings->command)
		set_text(engine->subject, "%s[%u]", name, settings->pids[0]);
	else if (settings->probes.cgroup)
		set_text(engine->subject, "cgroup %s", name);
	else if (!settings->pid_count)
		set_text(engine->subject, "every process");
	for (size_t i = 0; i < settings->pid_count; i++) {
		const struct process *target = find_target(engine, settings->pids[i]);

		if (!target)
			return refuse(ESRCH,
				      "pid %u has exited, or is a kernel thread or memtrace itself; give -p "
				      "a running program",
				      settings->pids[i]);
		if (!settings->command)
			add_text(engine->subject, "%s%s", i ? ", " : "", LABEL(&target->identity));
	}
	if (settings->pid_count && descendants)
		add_text(engine->subject, " and %zu descendant%s", descendants, plural(descendants));
	return 0;
}

void engine_write_start(struct engine *engine)
{
	struct utsname system = {0};
	struct trace_start start = {engine->subject, system.release, engine->settings.probes.detail,
				    .until_stopped = engine->settings.until_stopped};
	auto_free struct hook_state *hooks = watch_hooks(engine->watches, &start.hook_count);

	(void)uname(&system);
	start.hooks = hooks;
	for_each_output(output, engine->settings.outputs, start)
		output->start(output, &start);
	publisher_flush(&engine->publisher);
}

static void tell_vitals(struct engine *engine)
{
	if (engine->publisher.shows_vitals)
		announce(engine, EVENT_VITALS_DUE, NULL);
}

static int start(struct engine *engine)
{
	announce(engine, EVENT_TRACE_BEGINS, NULL);

	int error = probes_census(engine->probes, engine->settings.pids, engine->settings.pid_count);

	if (error)
		return refuse(-error, "cannot list the running processes: %s; see 'memtrace doctor'",
			      strerror(-error));
	error = name_subject(engine);
	if (error)
		return error;
	tell_vitals(engine);
	if (engine->publisher.vitals_error)
		return engine->publisher.vitals_error;
	for_each_output(output, engine->settings.outputs, sink)
		sink_start(output->sink);
	engine_write_start(engine);
	log_feed_catch_up(&engine->log);
	engine->next_second_ns = monotonic_ns() + SECOND;
	return 0;
}

int engine_open(struct engine **out, const struct trace_settings *settings)
{
	struct engine *engine = *out = must_calloc(1, sizeof(*engine));
	const char *why;

	engine->settings = *settings;
	tracker_init(&engine->tracker, &engine->settings, on_program_end, engine);
	publisher_init(&engine->publisher, settings->outputs, &engine->tracker);

	int error = log_feed_open(&engine->log, settings->state, on_event, engine);

	if (error)
		return error;
	error = probes_open(&engine->probes, &settings->probes, on_event, engine, &why);
	if (error)
		return refuse(-error, "%s", why);
	engine->tracker.files.probes = engine->probes;
	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++)
		engine->watches[i] = (struct watch){&engine->settings,
						    engine->probes,
						    &engine->log,
						    &engine->tracker,
						    &engine->publisher,
						    &engine->next_turn_ns,
						    must_calloc(1, watchers[i]->state_size)};
	return start(engine);
}

static uint64_t lost_records(struct engine *engine)
{
	struct probe_counters counters;

	probes_counters(engine->probes, &counters);
	return counters.lost;
}

static void sweep(struct engine *engine, struct standings *standings)
{
	struct sweep_event event = {{EVENT_SWEEP_BEGINS, .time_ns = monotonic_ns()}, .standings = standings};

	engine->next_sweep_ns = event.header.time_ns + SWEEP_INTERVAL;
	tell_watchers(engine, NULL, &event.header);
	event.failed = probes_sweep(engine->probes);
	event.header.kind = EVENT_SWEEP_ENDS;
	tell_watchers(engine, NULL, &event.header);
}

static void each_second(struct engine *engine, bool caught_up, uint64_t now)
{
	uint64_t lost = caught_up ? lost_records(engine) : engine->lost_at_last_check;
	bool after_loss = lost != engine->lost_at_last_check;

	engine->next_second_ns = now + SECOND;
	engine->lost_at_last_check = lost;
	announce(engine, EVENT_SECOND, NULL);
	if (engine->publisher.has_urgent_counts)
		engine->next_vitals_ns = now;
	tracker_tend(&engine->tracker, caught_up, after_loss, now);
	if (after_loss)
		(void)probes_census(engine->probes, NULL, 0);
	for (struct stack *oldest;
	     (oldest = stack_oldest_copy()) && oldest->copy->time_ns + COPIED_STACK_LIFETIME < now;)
		stack_unwind(oldest);
	if (now >= engine->next_trim_ns) {
		symbols_forget();
		engine->next_trim_ns = now + TRIM_INTERVAL;
	}
}

static void await_news(struct engine *engine, int other_fd, uint64_t deadline_ns)
{
	struct pollfd watched[3 + MOST_OUTPUTS] = {
		{.fd = probes_descriptor(engine->probes), .events = POLLIN},
		{.fd = engine->log.log.fd, .events = POLLIN},
		{.fd = other_fd, .events = POLLIN},
	};
	uint64_t wait_ns = smaller(subtract_capped(deadline_ns, monotonic_ns()), LONGEST_WAIT);
	nfds_t count = 3;

	for_each_output(output, engine->settings.outputs, sink)
		if (sink_awaits_reader(output->sink))
			watched[count++] = (struct pollfd){.fd = output->sink->fd, .events = POLLOUT};
	(void)poll(watched, count, (int)((wait_ns + MILLISECOND - 1) / MILLISECOND));
}

void engine_step(struct engine *engine, int other_fd, uint64_t deadline_ns)
{
	await_news(engine, other_fd, smaller(deadline_ns, engine->next_turn_ns));
	engine->next_turn_ns = UINT64_MAX;

	uint64_t woken_ns = monotonic_ns();
	bool caught_up = probes_read(engine->probes);
	uint64_t now = monotonic_ns(), heard_until_ns = caught_up ? woken_ns : engine->latest_event_ns;

	/* No further than the ring has been read, so that what a line names is known. */
	log_feed_read(&engine->log, heard_until_ns);
	gpu_log_settle(&engine->log.gpu, heard_until_ns);
	if (caught_up)
		tracker_list_again(&engine->tracker);
	/* The trace is about to end, but the forks of some that live on may have been lost. */
	if (traces_named_processes(&engine->settings) && !engine->tracker.live_processes &&
	    lost_records(engine))
		(void)probes_census(engine->probes, NULL, 0);
	announce(engine, EVENT_TURN, NULL);
	if (now >= engine->next_second_ns)
		each_second(engine, caught_up, now);

	bool vitals_due = engine->publisher.shows_vitals && now >= engine->next_vitals_ns;

	if (vitals_due || now >= engine->next_sweep_ns)
		sweep(engine, NULL);
	if (vitals_due) {
		tell_vitals(engine);
		engine->next_vitals_ns = now + engine->settings.interval_ns;
	}
	publisher_flush(&engine->publisher);
	if (!publisher_backlog(&engine->publisher))
		log_feed_save_position(&engine->log);
}

size_t engine_live_processes(const struct engine *engine)
{
	return engine->tracker.live_processes;
}

struct standings engine_take_standings(struct engine *engine)
{
	struct standings standings = {0};

	sweep(engine, &standings);
	return standings;
}

void engine_tell_holders(struct engine *engine)
{
	announce(engine, EVENT_HOLDERS_ASKED, NULL);
	publisher_flush(&engine->publisher);
}

void engine_finish(struct engine *engine)
{
	struct trace_end *totals = &engine->publisher.totals;

	/* So that the last vitals are fresh, and even the shortest trace finds who is near a limit already.
	 */
	sweep(engine, NULL);
	probes_detach(engine->probes);
	while (!probes_read(engine->probes))
		continue;
	log_feed_read(&engine->log, monotonic_ns());
	gpu_log_flush(&engine->log.gpu);
	announce(engine, EVENT_TRACE_ENDS, NULL);
	totals->events = engine->events + engine->log.gpu_lines;
	totals->processes = engine->tracker.seen_processes;
	totals->lost = watch_counters(engine->watches).lost;
	tell_vitals(engine);
	for_each_output(output, engine->settings.outputs, end)
		output->end(output, totals);
	for_each_output(output, engine->settings.outputs, sink)
		sink_drain(output->sink);
	if (!publisher_backlog(&engine->publisher))
		log_feed_save_position(&engine->log);
}

void engine_close(struct engine **closing)
{
	struct engine *engine = *closing;

	if (!engine)
		return;
	tracker_release(&engine->tracker);
	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++) {
		if (engine->watches[i].state && watchers[i]->release)
			watchers[i]->release(engine->watches[i].state);
		free(engine->watches[i].state);
	}
	workloads_forget(&engine->publisher.containers);
	symbols_forget();
	log_feed_close(&engine->log);
	probes_close(&engine->probes);
	free(engine);
	*closing = NULL;
}
