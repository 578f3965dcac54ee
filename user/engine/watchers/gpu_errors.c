/* GPU errors: whose they are, and whether to tell of them. */
#include "user/diagnose/gpu/episodes.h"
#include "user/diagnose/gpu/gpu.h"
#include "user/engine/watchers/watchers.h"

#define GPU_EPISODES_CAP 256

/* Under a profiler the channel can be the profiler's, and the ranges those of its one child that has any. */
static const struct process *find_holder(const struct watch *watch, const struct process *owner,
					 uint32_t host_pid)
{
	const struct process *child = NULL;

	if (!host_pid || (owner && owner->gpu.ranges.used))
		return owner;
	for (const struct process *process = watch->tracker->gpu_users; process;
	     process = process->gpu.next) {
		if (process->parent_host_pid != host_pid || !process->gpu.ranges.used)
			continue;
		if (child)
			return owner;
		child = process;
	}
	return child ?: owner;
}

/* Tells their repeats, and forgets those that are over. */
static void tend_episodes(const struct watch *watch, uint64_t now, bool final)
{
	struct fold **link = watch->state;

	for (size_t count = 0; *link; count++) {
		struct fold *episode = *link;
		bool over = count >= GPU_EPISODES_CAP || now > episode->latest_ns + GPU_EPISODE_PAUSE;

		publish_repeats(watch->publisher, episode, NULL, final || over);
		publish_all_repeats(watch->publisher, episode->followers, NULL, final || over);
		if (over) {
			*link = episode->next;
			fold_free(episode);
		} else {
			link = &episode->next;
		}
	}
}

static struct finding diagnose(const struct watch *watch, const struct gpu_event *event,
			       const struct process *owner)
{
	struct finding finding = {.process = owner ? owner->identity : (struct identity){0}};
	const struct process *holder = find_holder(watch, owner, event->host_pid);

	diagnose_gpu_event(event, &finding);
	if (probes_sees_host_pids(watch->probes)) {
		finding.process.pid = event->host_pid;
		finding.process.tid = event->host_tid;
	}
	finding.gpu.owner_parent_host_pid = owner ? owner->parent_host_pid : 0;
	if (owner && event->source == GPU_XID && !event->names_channel && !owner->gpu.devices)
		finding.gpu.bystander = true;
	if (!holder || finding.gpu.bystander)
		return finding;
	finding.gpu.noticed_ns = owner && event->uvm_reason ? owner->gpu.fatal_fault_ns : 0;
	diagnose_gpu_address(holder, &finding);
	finding.gpu.after_shortage = process_gpu_shortage(holder, finding.time_ns);
	if (holder != owner && finding.gpu.spot) {
		set_text(finding.gpu.holder, "%s", LABEL(&holder->identity));
		finding.certain = false;
	}
	return finding;
}

static bool may_be_a_targets(const struct watch *watch, const struct finding *finding)
{
	if (finding->gpu.event.host_pid || finding->cause == CAUSE_FOLLOW_ON)
		return false;
	for (const struct process *user = watch->tracker->gpu_users; user; user = user->gpu.next)
		if ((!user->exited_ns || user->exited_ns + LOG_CLOCK_ERROR >= finding->time_ns) &&
		    gpu_card_is_open(&watch->log->gpu.cards, &finding->gpu.event, user->gpu.devices))
			return true;
	return false;
}

/* Another program's fault is kept untold: it may yet explain the death of a traced one. */
static void on_report(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_event *event = ((const struct gpu_report_event *)data)->report;
	const struct process *owner =
		tracker_find_logged(watch->tracker, event->host_pid, event->place.time_ns);
	struct finding finding = diagnose(watch, event, owner);
	bool wanted = owner || watch->settings->probes.scope == SCOPE_ALL ||
		      gpu_error_concerns_everyone(&finding) || may_be_a_targets(watch, &finding);
	struct gpu_placement placed = gpu_episodes_add(watch->state, &watch->log->gpu.cards, &finding);
	struct fold *fold = placed.fold;

	if (fold->delivery.count) {
		publish_count(watch->publisher, fold, event->reports);
	} else if (wanted || (placed.cause && placed.cause->delivery.count)) {
		if (placed.cause)
			publish_gpu_error(watch, placed.cause);
		publish_gpu_error(watch, fold);
	}
	if (placed.is_new && !placed.cause)
		tend_episodes(watch, event->place.time_ns, false);
}

static void on_xid(const struct watch *watch, struct process *process, const void *data)
{
	log_feed_add_xid(watch->log, data);
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct exit_event *exit = data;
	struct gpu_user user = {process->host_pid, process->parent_host_pid, process->start_ns,
				exit->gpu_devices | process->gpu.devices};
	bool may_die = exit->status && !process->death_told;

	/* An Xid must be known before the death, and be read against the host's mappings, which are about to
	 * go. */
	if (may_die || process->gpu.devices)
		log_feed_read(watch->log, exit->header.time_ns + LOG_CLOCK_ERROR);
	/* Any process can fail at any time, and must not cut short an error that is not its own. */
	if (may_die &&
	    (user.devices & ~GPU_DEVICE_UNSURE || gpu_log_names(&watch->log->gpu, process->host_pid)))
		gpu_log_flush(&watch->log->gpu);
	process->gpu.error_behind =
		may_die ? gpu_episode_behind(*(struct fold **)watch->state, &watch->log->gpu.cards, &user,
					     exit->header.time_ns)
			: NULL;
}

static void on_time(const struct watch *watch, struct process *process, const void *data)
{
	const struct event *event = data;

	tend_episodes(watch, event->time_ns, event->kind == EVENT_TRACE_ENDS);
}

static void release(void *state)
{
	folds_free(state);
}

/* Its state is the list of episodes, newest first. */
const struct watcher gpu_errors_watcher = {{[EVENT_GPU_REPORT] = on_report,
					    [EVENT_XID] = on_xid,
					    [EVENT_EXIT] = on_process_exit,
					    [EVENT_SECOND] = on_time,
					    [EVENT_TRACE_ENDS] = on_time},
					   sizeof(struct fold *),
					   release};
