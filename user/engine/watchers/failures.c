/*
 * Failed calls. The probe sends a few failures of each signature and counts them all; here each
 * signature is tied to the finding that its latest diagnosis belongs to.
 */
#include "user/diagnose/crash/crash.h"
#include "user/engine/complete.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/obstacles.h"
#include "user/host/proc.h"
#include "user/model/space/calls.h"

/* Adding up the holders takes a pass over every range. */
#define RECOUNT_INTERVAL (5 * SECOND)

static void count_up_to(const struct watch *watch, struct storm *storm, uint64_t count, uint64_t time_ns)
{
	if (count <= storm->count)
		return;
	count_repeats(watch->publisher, storm->fold, count - storm->count, time_ns);
	storm->count = count;
	storm->last_ns = larger(storm->last_ns, time_ns);
}

static void count_storm(const struct watch *watch, struct storm *storm)
{
	struct storm_tally counted;

	if (!probes_storm(watch->probes, storm->signature, &counted))
		return;
	/* The probe's table is bounded too, and a signature that it dropped starts again. */
	if (counted.count < storm->count)
		storm->count = 0;
	count_up_to(watch, storm, counted.count, counted.last_ns);
}

static void count_storms(const struct watch *watch, struct process *process, const void *data)
{
	for (size_t i = 0; i < process->storm_count; i++)
		count_storm(watch, &process->storms[i]);
}

static struct storm *new_storm(const struct watch *watch, struct process *process)
{
	if (process->storm_count < STORMS_CAP) {
		process->storms = must_grow(process->storms, process->storm_count, sizeof(*process->storms));
		return &process->storms[process->storm_count++];
	}

	struct storm *oldest = process->storms;

	for (size_t i = 1; i < process->storm_count; i++)
		if (process->storms[i].last_ns < oldest->last_ns)
			oldest = &process->storms[i];
	count_storm(watch, oldest);
	probes_forget_storm(watch->probes, oldest->signature);
	return oldest;
}

/* A failure that has grown more serious is news again. */
static struct fold *find_fold(const struct process *process, const struct finding *finding)
{
	struct fold *fold;

	LL_FOREACH(process->folds, fold) {
		const struct finding *first = &fold->finding;

		if (first->kind == finding->kind && first->cause == finding->cause &&
		    first->severity >= finding->severity &&
		    first->limit.request.call == finding->limit.request.call &&
		    first->limit.request.error == finding->limit.request.error &&
		    first->limit.policy == finding->limit.policy &&
		    strcmp(first->limit.setting.name, finding->limit.setting.name) == 0)
			return fold;
	}
	return NULL;
}

static void add_history(const struct space *space, struct finding *finding)
{
	const struct region *region = NULL;

	if (finding->cause == CAUSE_UNMAPPED_RANGE)
		region = regions_at(&space->released, finding->limit.hole);
	else if (finding->cause == CAUSE_HEAP_BLOCKED)
		region = regions_at(&space->mapped, finding->limit.neighbour.start);
	if (!region)
		return;
	finding->origins[DEED_MAPPED] = origin_ref(region->made_by);
	if (finding->cause == CAUSE_UNMAPPED_RANGE)
		finding->origins[DEED_FREED] = origin_ref(region->changed_by);
}

/* A death's report should show the failure that began the last attempt, not one from long before. */
static void refresh(struct process *process, struct fold *fold, struct finding *latest)
{
	struct finding *finding = &fold->finding;

	if (latest->time_ns < fold->evidence_ns + ONE_ATTEMPT) {
		finding_release(latest);
		return;
	}

	bool outdated = latest->time_ns > larger(fold->sites_ns, finding->time_ns) + RECOUNT_INTERVAL ||
			latest->limit.used < finding->limit.used / 4 * 3;

	fold->evidence_ns = latest->time_ns;
	finding_drop_stacks(finding);
	finding->limit = latest->limit;
	finding->stack = latest->stack;
	memcpy(finding->origins, latest->origins, sizeof(finding->origins));
	if (finding->sites.count && outdated) {
		fold->sites_ns = latest->time_ns;
		add_holders(process, finding);
	}
}

static struct finding diagnose(const struct watch *watch, struct process *process,
			       const struct failure_event *event)
{
	struct finding finding = finding_about(process, event->header.time_ns);
	struct origin *origin = origin_new(&event->header);
	struct failure_event failure = *event;
	struct machine machine;

	/* The probe's copy of the sysctl can be a second old. */
	failure.usage.max_mappings = proc_max_map_count();
	probes_set_max_map_count(watch->probes, failure.usage.max_mappings);
	proc_read_machine(&machine);
	obstacles_complete(&failure, process);
	diagnose_map_failed(&failure, &machine, &finding);
	identity_set_thread(&finding.process, &event->header);
	finding.stack = some_stack(process, &event->header);
	add_history(process->space, &finding);
	space_apply_failure(process->space, event, origin);
	origin_unref(origin);
	return finding;
}

static void on_failure(const struct watch *watch, struct process *process, const void *data)
{
	const struct failure_event *event = data;
	struct finding finding = diagnose(watch, process, event);
	struct storm *storm = process_find_storm(process, event->signature);
	struct fold *fold = find_fold(process, &finding);
	uint64_t time_ns = event->header.time_ns;

	if (storm) {
		count_up_to(watch, storm, event->ordinal - 1, time_ns);
	} else {
		storm = new_storm(watch, process);
		*storm = (struct storm){.signature = event->signature};
	}
	storm->host_tid = event->header.host_tid;
	if (fold) {
		refresh(process, fold, &finding);
	} else {
		fold = fold_new(&finding);
		LL_PREPEND(process->folds, fold);
		fold->finding.count = 0;
	}
	storm->fold = fold;
	count_up_to(watch, storm, event->ordinal, time_ns);
	fold->finding.count = fold->finding.count ?: 1;
	if (map_failed_is_news(&fold->finding))
		publish_fold(watch->publisher, process, fold);
}

static void tell_repeats(const struct watch *watch, struct process *process, bool final)
{
	count_storms(watch, process, NULL);
	publish_all_repeats(watch->publisher, process->folds, NULL, final);
}

static void on_program_end(const struct watch *watch, struct process *process, const void *data)
{
	tell_repeats(watch, process, true);
	for (; process->storm_count; process->storm_count--)
		probes_forget_storm(watch->probes, process->storms[process->storm_count - 1].signature);
}

static void tell_all_repeats(const struct watch *watch, struct process *process, const void *data)
{
	for (process = watch->tracker->processes; process; process = process->hh.next)
		tell_repeats(watch, process, ((const struct event *)data)->kind == EVENT_TRACE_ENDS);
}

const struct watcher failures_watcher = {.on = {[EVENT_FAILURE] = on_failure,
						[EVENT_EXIT] = count_storms,
						[EVENT_PROGRAM_ENDS] = on_program_end,
						[EVENT_SECOND] = tell_all_repeats,
						[EVENT_TRACE_ENDS] = tell_all_repeats}};
