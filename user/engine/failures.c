/*
 * Failed calls. The probe sends a few failures of each signature and counts them all; here each
 * signature is tied to the finding that its latest diagnosis belongs to.
 */
#include "user/base/units.h"
#include "user/diagnose/crash/crash.h"
#include "user/diagnose/limit/map_failed.h"
#include "user/engine/state.h"
#include "user/host/proc.h"
#include "user/model/space/calls.h"

/* Adding up the holders takes a pass over every range. */
#define RECOUNT_INTERVAL (5 * SECOND)

static void count_up_to(struct engine *engine, struct storm *storm, uint64_t count, uint64_t time_ns)
{
	if (count <= storm->count)
		return;
	engine_count_repeats(engine, storm->fold, count - storm->count, time_ns);
	storm->count = count;
	storm->last_ns = larger(storm->last_ns, time_ns);
}

static void count_storm(struct engine *engine, struct storm *storm)
{
	struct wire_storm counted;

	if (!probes_storm(engine->probes, storm->signature, &counted))
		return;
	/* The probe's table is bounded too, and a signature that it dropped starts again. */
	if (counted.count < storm->count)
		storm->count = 0;
	count_up_to(engine, storm, counted.count, counted.last_ns);
}

void engine_count_storms(struct engine *engine, struct process *process)
{
	for (size_t i = 0; i < process->storm_count; i++)
		count_storm(engine, &process->storms[i]);
}

void engine_forget_storms(struct engine *engine, struct process *process)
{
	for (; process->storm_count; process->storm_count--)
		probes_forget_storm(engine->probes, process->storms[process->storm_count - 1].signature);
}

static struct storm *new_storm(struct engine *engine, struct process *process)
{
	if (process->storm_count < STORMS_CAP) {
		process->storms = must_grow(process->storms, process->storm_count, sizeof(*process->storms));
		return &process->storms[process->storm_count++];
	}

	struct storm *oldest = process->storms;

	for (size_t i = 1; i < process->storm_count; i++)
		if (process->storms[i].last_ns < oldest->last_ns)
			oldest = &process->storms[i];
	count_storm(engine, oldest);
	probes_forget_storm(engine->probes, oldest->signature);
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
		    first->limit.request.error == finding->limit.request.error)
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
	finding->mapped = origin_ref(region->made_by);
	if (finding->cause == CAUSE_UNMAPPED_RANGE)
		finding->freed = origin_ref(region->changed_by);
}

/* A death's report should show the failure that began the last attempt, not one from long before. */
static void refresh(struct process *process, struct fold *fold, struct finding *latest)
{
	struct finding *finding = &fold->finding;

	if (latest->time_ns < fold->evidence_ns + ONE_ATTEMPT) {
		finding_release(latest);
		return;
	}

	struct sites holders = finding->sites;
	bool outdated = latest->time_ns > larger(fold->sites_ns, finding->time_ns) + RECOUNT_INTERVAL ||
			latest->limit.used < finding->limit.used / 4 * 3;

	fold->evidence_ns = latest->time_ns;
	finding->sites = (struct sites){0};
	finding_release(finding);
	finding->sites = holders;
	finding->limit = latest->limit;
	finding->stack = latest->stack;
	finding->mapped = latest->mapped;
	finding->freed = latest->freed;
	if (holders.count && outdated) {
		fold->sites_ns = latest->time_ns;
		engine_add_sites(process, finding);
	}
}

static struct finding diagnose(struct engine *engine, struct process *process,
			       const struct wire_failure *record, struct stack *stack)
{
	struct finding finding = finding_about(process, &record->header);
	struct origin *origin = origin_new(&record->header, &record->origin, stack);
	struct wire_failure failure = *record;
	struct machine machine;

	/* The probe's copy of the sysctl can be a second old. */
	failure.usage.max_mappings = proc_max_map_count();
	probes_set_max_map_count(engine->probes, failure.usage.max_mappings);
	proc_read_machine(&machine);
	diagnose_map_failed(&failure, &machine, &finding);
	identity_set_thread(&finding.process, &record->header, &record->origin);
	finding.stack = stack_ref(stack);
	add_history(process->space, &finding);
	space_apply_failure(process->space, record, origin);
	origin_unref(origin);
	return finding;
}

void engine_on_failure(struct engine *engine, struct process *process, const struct wire_failure *record,
		       struct stack *stack)
{
	struct finding finding = diagnose(engine, process, record, stack);
	struct storm *storm = process_find_storm(process, record->signature);
	struct fold *fold = find_fold(process, &finding);
	uint64_t time_ns = record->header.time_ns;

	if (storm) {
		count_up_to(engine, storm, record->ordinal - 1, time_ns);
	} else {
		storm = new_storm(engine, process);
		*storm = (struct storm){.signature = record->signature};
	}
	storm->host_tid = record->header.host_tid;
	if (fold) {
		refresh(process, fold, &finding);
	} else {
		fold = fold_new(&finding);
		LL_PREPEND(process->folds, fold);
		fold->finding.count = 0;
	}
	storm->fold = fold;
	count_up_to(engine, storm, record->ordinal, time_ns);
	fold->finding.count = fold->finding.count ?: 1;
	if (map_failed_is_news(&fold->finding))
		engine_tell_fold(engine, process, fold);
}
