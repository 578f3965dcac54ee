/* GPU errors: whose they are, and whether to tell of them. */
#include "user/diagnose/gpu/gpu.h"

#include "user/base/text.h"
#include "user/diagnose/gpu/episodes.h"
#include "user/engine/state.h"

#define GPU_EPISODES_CAP 256

/* A pid that has been reused since is somebody else's. */
static struct process *find_owner(const struct engine *engine, uint32_t host_pid, uint64_t time_ns)
{
	struct process *owner = host_pid ? process_find(engine->processes, host_pid) : NULL;

	return owner && owner->start_ns <= time_ns + LOG_CLOCK_ERROR ? owner : NULL;
}

/* Under a profiler the channel can be the profiler's, and the ranges those of its one child that has any. */
static const struct process *find_holder(const struct engine *engine, const struct process *owner,
					 uint32_t host_pid)
{
	struct process *process, *next, *child = NULL;

	if (!host_pid || (owner && owner->gpu.ranges.used))
		return owner;
	DL_FOREACH_SAFE2(engine->gpu.users, process, next, gpu.next)
	{
		if (process->parent_host_pid != host_pid || !process->gpu.ranges.used)
			continue;
		if (child)
			return owner;
		child = process;
	}
	return child ?: owner;
}

static void count_xids(struct engine *engine, const struct fold *fold, uint64_t times)
{
	if (gpu_event_has_number(&fold->finding.gpu.event))
		metrics_count_xid(&engine->metrics, &fold->finding.gpu.event, times, fold->latest_ns);
}

void engine_tell_gpu_error(struct engine *engine, struct fold *fold)
{
	const struct finding *finding = &fold->finding;
	struct process *owner = find_owner(engine, finding->process.host_pid, finding->time_ns);

	if (fold->told)
		return;
	count_xids(engine, fold, finding->count);
	engine_tell_fold(engine, owner ?: &engine->nobody, fold);
}

static void tell_repeats(struct engine *engine, struct fold *episode, bool final)
{
	struct fold *follower;

	engine_tell_repeats_of(engine, episode, false, final);
	LL_FOREACH(episode->followers, follower)
		engine_tell_repeats_of(engine, follower, false, final);
}

void engine_tend_gpu_errors(struct engine *engine, uint64_t now, bool final)
{
	struct fold **link = &engine->gpu.episodes;

	for (size_t count = 0; *link; count++) {
		struct fold *episode = *link;
		bool over = count >= GPU_EPISODES_CAP || now > episode->latest_ns + GPU_EPISODE_PAUSE;

		tell_repeats(engine, episode, final || over);
		if (over) {
			*link = episode->next;
			fold_free(episode);
		} else {
			link = &episode->next;
		}
	}
}

static struct finding diagnose(struct engine *engine, const struct gpu_event *event,
			       const struct process *owner)
{
	struct finding finding = {.process = owner ? owner->identity : (struct identity){0}};
	const struct process *holder = find_holder(engine, owner, event->host_pid);

	diagnose_gpu_event(event, &finding);
	if (probes_sees_host_pids(engine->probes)) {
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

static bool may_be_a_targets(const struct engine *engine, const struct finding *finding)
{
	if (finding->gpu.event.host_pid || finding->cause == CAUSE_FOLLOW_ON)
		return false;
	for (const struct process *user = engine->gpu.users; user; user = user->gpu.next)
		if ((!user->exited_ns || user->exited_ns + LOG_CLOCK_ERROR >= finding->time_ns) &&
		    gpu_card_is_open(&engine->gpu.log.cards, &finding->gpu.event, user->gpu.devices))
			return true;
	return false;
}

/* Another program's fault is kept untold: it may yet explain the death of a traced one. */
void engine_on_gpu_event(const struct gpu_event *event, void *context)
{
	struct engine *engine = context;
	const struct process *owner = find_owner(engine, event->host_pid, event->place.time_ns);
	struct finding finding = diagnose(engine, event, owner);
	bool wanted = owner || engine->config.probes.scope == SCOPE_ALL ||
		      gpu_error_concerns_everyone(&finding) || may_be_a_targets(engine, &finding);
	struct gpu_placement placed =
		gpu_episodes_add(&engine->gpu.episodes, &engine->gpu.log.cards, &finding);
	struct fold *fold = placed.fold;

	if (fold->told) {
		metrics_count_finding(&engine->metrics, &fold->finding, event->reports);
		count_xids(engine, fold, event->reports);
	} else if (wanted || (placed.cause && placed.cause->told)) {
		if (placed.cause)
			engine_tell_gpu_error(engine, placed.cause);
		engine_tell_gpu_error(engine, fold);
	}
	if (placed.is_new && !placed.cause)
		engine_tend_gpu_errors(engine, event->place.time_ns, false);
}

struct fold *engine_gpu_error_behind(struct engine *engine, const struct process *process,
				     const struct wire_exit *exit)
{
	struct gpu_user user = {process->host_pid, process->parent_host_pid, process->start_ns,
				exit->gpu_devices | process->gpu.devices};

	/* Any process can fail at any time, and must not cut short an error that is not its own. */
	if (user.devices & ~WIRE_GPU_UNSURE || gpu_log_names(&engine->gpu.log, process->host_pid))
		gpu_log_flush(&engine->gpu.log);
	return gpu_episode_behind(engine->gpu.episodes, &engine->gpu.log.cards, &user, exit->header.time_ns);
}
