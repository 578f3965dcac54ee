#include "user/engine/engine.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/utsname.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/engine/state.h"
#include "user/host/proc.h"
#include "user/symbols/elf/known_names.h"
#include "user/symbols/elf/unwind.h"

/* Routine records do not wake the loop, so it looks this often. */
#define LONGEST_WAIT (50 * MILLISECOND)

#define UPKEEP_INTERVAL SECOND
#define TRIM_INTERVAL (30 * SECOND)
#define EXITED_LIFETIME (5 * SECOND)

/* The driver can take long to tear a faulted context down, and logs Xids meanwhile. */
#define GPU_USER_LIFETIME (30 * SECOND)

/* A copied stack keeps its binaries open, even those that have been unmapped since. */
#define COPIED_STACK_LIFETIME (5 * SECOND)

void engine_note_hooks(struct engine *engine)
{
	const struct hook_state *hooks = probes_hooks(engine->probes, &engine->hook_count);

	memcpy(engine->hooks, hooks, engine->hook_count * sizeof(*hooks));
	engine->hooks[engine->hook_count++] = engine->log_hook;
	engine->metrics.hooks = engine->hooks;
	engine->metrics.hook_count = engine->hook_count;
}

static struct process *find_target(const struct engine *engine, uint32_t pid)
{
	struct process *process, *next;

	HASH_ITER(hh, engine->processes, process, next)
		if (process->identity.pid == pid)
			return process;
	return NULL;
}

static int name_subject(const struct engine *engine, char *subject, size_t size)
{
	const struct engine_config *config = &engine->config;
	char name[256];

	text_clean(name, sizeof(name), config->command ?: config->probes.cgroup ?: "", sizeof(name));
	if (config->command)
		text_format(subject, size, "%s[%u]", name, config->pids[0]);
	else if (config->probes.cgroup)
		text_format(subject, size, "cgroup %s", name);
	else if (!config->pid_count)
		text_format(subject, size, "every process");
	for (size_t i = 0; i < config->pid_count; i++) {
		const struct process *target = find_target(engine, config->pids[i]);

		if (!target)
			return refuse(
				ESRCH,
				"pid %u has exited, or is a kernel thread or memtrace itself; give -p a "
				"running program",
				config->pids[i]);
		if (!config->command)
			text_append(subject, size, "%s%s", i ? ", " : "", LABEL(&target->identity));
	}
	if (config->pid_count && engine->live_processes > config->pid_count)
		text_append(subject, size, " and %zu descendant%s",
			    engine->live_processes - config->pid_count,
			    plural(engine->live_processes - config->pid_count));
	return 0;
}

void engine_write_start(struct engine *engine)
{
	struct utsname system = {0};

	(void)uname(&system);
	engine->output->start(engine->output, &(struct trace_start){
						      .subject = engine->subject,
						      .kernel = system.release,
						      .detail = engine->config.probes.detail,
						      .until_stopped = engine->config.until_stopped,
						      .hooks = engine->hooks,
						      .hook_count = engine->hook_count,
					      });
	sink_flush(engine->output->sink);
}

static int start(struct engine *engine)
{
	int error = probes_census(engine->probes, engine->config.pids, engine->config.pid_count);

	if (error)
		return refuse(-error, "cannot list the running processes: %s; see 'memtrace doctor'",
			      strerror(-error));
	error = name_subject(engine, engine->subject, sizeof(engine->subject));
	if (error)
		return error;
	if (engine->config.textfile)
		remove_drafts(engine->config.textfile);
	error = engine_write_textfile(engine);
	/* A monitor can start before node_exporter is installed, or on a full disk, and must not stay down
	 * for it. */
	if (error &&
	    (traces_named_processes(engine) || (error != -ENOENT && error != -ENOSPC && error != -EDQUOT)))
		return error;
	sink_start(engine->output->sink);
	engine_write_start(engine);
	engine->next_upkeep_ns = monotonic_ns() + UPKEEP_INTERVAL;
	return 0;
}

int engine_open(struct engine **out, const struct engine_config *config)
{
	struct engine *engine = *out = must_calloc(1, sizeof(*engine));
	const char *why;

	engine->config = *config;
	engine->output = config->output;
	engine->binaries.close = elf_file_close;
	engine->nobody.perf_map = engine->gpu.survey.answer = -1;
	engine->nobody.space = space_new(false);
	(void)proc_read_machine_faults(&engine->nobody.faults_counted);
	engine->metrics.cards = &engine->gpu.log.cards;

	int error = engine_open_log(engine);

	if (error)
		return error;
	error = probes_open(&engine->probes, &config->probes, engine_on_record, engine, &why);
	if (error)
		return refuse(-error, "%s", why);
	engine_note_hooks(engine);
	engine_follow_driver(engine);
	return start(engine);
}

/*
 * An exit may never come: it was lost, or late news has brought a process back. One that is only on its way
 * has arrived by the next look.
 */
static void check_still_traced(struct engine *engine, struct process *process, bool in_doubt, uint64_t now)
{
	struct wire_totals totals;

	if (process->missing) {
		engine_tell_repeats(engine, process, NULL, true);
		engine_retire(engine, process, now);
	} else if (in_doubt || !process->image_id) {
		process->missing = !probes_totals(engine->probes, process->host_pid, &totals);
	}
}

static void upkeep(struct engine *engine, bool caught_up, uint64_t now)
{
	uint64_t lost = caught_up ? engine_lost_records(engine) : engine->lost_at_last_check;
	bool after_loss = lost != engine->lost_at_last_check;
	struct process *process, *next;

	engine->lost_at_last_check = lost;
	probes_set_max_map_count(engine->probes, proc_max_map_count());
	engine_follow_driver(engine);
	engine_tend_gpu_errors(engine, now, false);
	HASH_ITER(hh, engine->processes, process, next) {
		engine_count_storms(engine, process);
		engine_tell_repeats(engine, process, NULL, false);
		if (traces_named_processes(engine) && !process->exited_ns)
			engine_seek_perf_map(process);
		if (process->exited_ns &&
		    now > process->exited_ns + (process->gpu.devices ? GPU_USER_LIFETIME : EXITED_LIFETIME))
			engine_remove(engine, process);
		else if (!process->exited_ns && caught_up)
			check_still_traced(engine, process, after_loss, now);
	}
	engine_trim_exited(engine);
	if (after_loss)
		(void)probes_census(engine->probes, NULL, 0);
	for (struct stack *oldest;
	     (oldest = stack_oldest_copy()) && oldest->copy->time_ns + COPIED_STACK_LIFETIME < now;)
		stack_unwind(oldest);
	if (now >= engine->next_trim_ns) {
		unwind_forget();
		known_names_forget();
		elf_file_close_all();
		engine->next_trim_ns = now + TRIM_INTERVAL;
	}
}

/* /proc shows the present, so it is read only when the model has caught up with the present. */
static void list_again(struct engine *engine)
{
	struct process *process, *next;

	engine->some_need_listing = false;
	HASH_ITER(hh, engine->processes, process, next)
		if (process->needs_listing && !process->exited_ns)
			engine_list_mappings(engine, process);
}

void engine_step(struct engine *engine, int other_fd, uint64_t deadline_ns)
{
	struct pollfd watched[] = {
		{.fd = probes_descriptor(engine->probes), .events = POLLIN},
		{.fd = engine->log.fd, .events = POLLIN},
		{.fd = other_fd, .events = POLLIN},
		{.fd = sink_backlog(engine->output->sink) ? engine->output->sink->fd : -1, .events = POLLOUT},
	};
	uint64_t wait_ns = smaller(subtract_capped(deadline_ns, monotonic_ns()), LONGEST_WAIT);

	(void)poll(watched, ARRAY_SIZE(watched), (int)((wait_ns + MILLISECOND - 1) / MILLISECOND));

	uint64_t woken_ns = monotonic_ns();
	bool caught_up = probes_read(engine->probes);
	uint64_t now = monotonic_ns(), heard_until_ns = caught_up ? woken_ns : engine->latest_record_ns;

	/* No further than the ring has been read, so that what a line names is known. */
	engine_read_log(engine, heard_until_ns);
	gpu_log_settle(&engine->gpu.log, heard_until_ns);
	if (caught_up && engine->some_need_listing)
		list_again(engine);
	/* The trace is about to end, but the forks of some that live on may have been lost. */
	if (traces_named_processes(engine) && !engine->live_processes && engine_lost_records(engine))
		(void)probes_census(engine->probes, NULL, 0);
	engine_watch_suspects(engine, now);
	if (now >= engine->next_upkeep_ns) {
		upkeep(engine, caught_up, now);
		engine->next_upkeep_ns = now + UPKEEP_INTERVAL;
	}

	bool textfile_due = engine->config.textfile && now >= engine->next_textfile_ns;

	if (textfile_due || now >= engine->next_sweep_ns)
		engine_sweep(engine);
	if (textfile_due) {
		(void)engine_write_textfile(engine);
		engine->next_textfile_ns = now + engine->config.interval_ns;
	}
	sink_flush(engine->output->sink);
	engine_save_log_position(engine);
}

size_t engine_live_processes(const struct engine *engine)
{
	return engine->live_processes;
}

void engine_finish(struct engine *engine)
{
	struct process *process, *next;

	/* So that the last textfile is fresh, and even the shortest trace finds who is near a limit already.
	 */
	engine_sweep(engine);
	probes_detach(engine->probes);
	while (!probes_read(engine->probes))
		continue;
	engine_read_log(engine, monotonic_ns());
	gpu_log_flush(&engine->gpu.log);
	engine_tend_gpu_errors(engine, monotonic_ns(), true);
	HASH_ITER(hh, engine->processes, process, next) {
		engine_count_storms(engine, process);
		engine_tell_repeats(engine, process, NULL, true);
		if (!process->exited_ns)
			engine_tell_survivor(engine, process, false);
	}
	engine->totals.lost = engine_lost(engine);
	(void)engine_write_textfile(engine);
	engine->output->end(engine->output, &engine->totals);
	sink_drain(engine->output->sink);
	engine_save_log_position(engine);
}

void engine_close(struct engine **closing)
{
	struct engine *engine = *closing;

	if (!engine)
		return;
	while (engine->processes)
		engine_remove(engine, engine->processes);
	for (size_t i = 0; i < THRASH_SUSPECTS; i++)
		stack_unref(engine->suspects[i].stack);
	engine_forget_cgroups(engine);
	engine_forget_gauges(engine);
	engine_forget_workloads(engine);
	free(engine->metrics.deaths.series);
	log_cursor_close(&engine->cursor);
	folds_free(&engine->gpu.episodes);
	gpu_log_release(&engine->gpu.log);
	oom_log_release(&engine->oom_log);
	close_descriptor(&engine->gpu.survey.answer);
	process_set_space(&engine->nobody, NULL);
	engine_drop_waiting_stacks(engine);
	unwind_forget();
	known_names_forget();
	kernel_log_close(&engine->log);
	probes_close(&engine->probes);
	free(engine);
	*closing = NULL;
}
