/* Completes a finding with names, holders and words, and hands it to the outputs. */
#include "user/base/units.h"
#include "user/engine/pictures.h"
#include "user/symbols/elf/names.h"
#include "user/symbols/elf/unwind.h"
#include "user/symbols/runtime/jit.h"
#include "user/symbols/runtime/perf_map.h"
#include "user/words/words.h"

#define STILL_ON_SCREEN (10 * SECOND)

struct finding finding_about(const struct process *process, const struct wire_header *header)
{
	return (struct finding){.count = 1, .time_ns = header->time_ns, .process = process->identity};
}

static void unwind_origin(const struct origin *origin)
{
	stack_unwind(origin->stack);
	if (!origin->stack && origin->site) {
		stack_unwind(origin->site->first);
		stack_unwind(origin->site->latest);
	}
}

void engine_seek_perf_map(struct process *process)
{
	if (process->perf_map < 0 && process->identity.ns_pid)
		process->perf_map = perf_map_open(process);
}

/* One pass over the perf map serves them all. */
static void name_stacks(struct process *process, struct stack **stacks, size_t count)
{
	bool has_jit_frames = false;

	for (size_t i = 0; i < count; i++) {
		stack_name(stacks[i]);
		has_jit_frames |= jit_has_unnamed_frames(stacks[i]);
	}
	if (!has_jit_frames)
		return;
	engine_seek_perf_map(process);
	jit_name_frames(process, stacks, count);
}

void engine_find_sites(struct process *process, enum resource resource, uint64_t window_end, uint64_t used,
		       struct sites *sites)
{
	struct charges charges = sites_charge(resource_regions(process, resource), resource, window_end);

	for (size_t i = 0; i < charges.count; i++)
		unwind_origin(charges.charge[i].origin);
	sites_tally(&charges, used, sites);
	free(charges.charge);

	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	auto_free struct stack **stacks = must_calloc(sites->count, sizeof(*stacks));

	for (size_t i = 0; i < sites->count; i++)
		stacks[i] = sites->site[i].stack;
	name_stacks(process, stacks, sites->count);
	sites_finish(sites, resource);
}

static void name_evidence(struct process *process, const struct finding *finding)
{
	const struct origin *origins[] = {finding->mapped, finding->freed, finding->remapped,
					  finding->protected_by};
	struct stack *stacks[1 + ARRAY_SIZE(origins)] = {finding->stack};

	for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
		if (!origins[i])
			continue;
		unwind_origin(origins[i]);
		stacks[1 + i] = origin_stack(origins[i]);
	}
	name_stacks(process, stacks, ARRAY_SIZE(stacks));
}

void engine_add_sites(struct process *process, struct finding *finding)
{
	const struct finding *subject = finding->caused_by ?: finding;
	const struct space *space = process->space;
	enum resource resource = resource_of(subject);

	sites_release(&finding->sites);
	if (resource == RESOURCE_NONE)
		return;
	if (!space->tracked && resource != RESOURCE_GPU_MEMORY) {
		finding->gaps |= space->overflowed ? GAP_TOO_MANY_REGIONS : GAP_LIGHT_DETAIL;
		return;
	}

	bool windowed = resource == RESOURCE_ADDRESSES && subject->cause != CAUSE_RLIMIT_AS;

	engine_find_sites(process, resource, windowed ? subject->limit.window_end : UINT64_MAX,
			  resource_used(subject), &finding->sites);
	if (space->tracked_late && resource != RESOURCE_GPU_MEMORY &&
	    sites_keep_growth(&finding->sites, resource))
		finding->gaps |= GAP_LATE_DETAIL;
	finding->gaps |= space->has_gaps ? GAP_LOST_EVENTS : 0;
}

/* A program that unwinds, as Python does from a MemoryError, has let go of the evidence by its exit. */
static void recall_holders(struct finding *death)
{
	const struct finding *cause = death->caused_by;

	if (!sites_have_shrunk(&cause->sites, &death->sites, resource_of(cause)))
		return;
	sites_release(&death->sites);
	death->sites = sites_copy(&cause->sites);
	death->gaps |= (cause->gaps & GAP_LATE_DETAIL) | GAP_RELEASED_SINCE;
}

static void note_warning(struct process *process, struct finding *finding)
{
	if (finding->severity != SEVERITY_WARNING || resource_of(finding) == RESOURCE_NONE)
		return;
	finding->foretold = process->warned_ns && process->warned_of == finding->cause &&
			    finding->time_ns < process->warned_ns + STILL_ON_SCREEN;
	process->warned_of = finding->cause;
	process->warned_ns = finding->time_ns;
}

void engine_show(struct engine *engine, struct process *process, struct finding *finding, enum rank rank)
{
	finding->withheld = !sink_admits(engine->output->sink, rank);
	finding->workload = engine_workload(engine, finding->process.cgroup, true);
	if (finding->withheld)
		return;
	name_evidence(process, finding);
	if (finding->caused_by)
		name_evidence(process, finding->caused_by);
	engine_add_sites(process, finding);
	if (finding->caused_by)
		recall_holders(finding);
	finding->has_perf_map = process->perf_map >= 0;
	describe(finding);
	finding->pictures = engine_draw(engine, process, finding);
	engine->output->finding(engine->output, finding);
	pictures_free(finding->pictures);
	finding->pictures = NULL;
	sink_flush(engine->output->sink);
}

void engine_publish(struct engine *engine, struct process *process, struct finding *finding)
{
	note_warning(process, finding);
	finding_ids_assign(&engine->ids, finding);
	metrics_count_finding(&engine->metrics, finding, finding->count);
	engine->totals.findings[finding_is_quiet(finding) ? SEVERITY_NOTICE
							  : larger(finding->severity, SEVERITY_WARNING)]++;
	if (finding_is_quiet(finding)) {
		engine->totals.notice_cause = cause_name(finding->cause);
		/* A death may quote a GPU error's words, and they cost nothing. */
		if (!engine->output->shows_notices && finding->kind != KIND_GPU_ERROR)
			return;
	}
	/* A death may quote a GPU error, which must then have been shown. */
	bool grave = finding->severity == SEVERITY_CRITICAL || finding->kind == KIND_GPU_ERROR;

	engine_show(engine, process, finding, grave ? RANK_DEATH : RANK_REPORT);
}
