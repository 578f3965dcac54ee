#include "user/engine/complete.h"

#include "user/diagnose/holders/pictures.h"
#include "user/host/proc.h"
#include "user/model/space/history.h"
#include "user/symbols/symbols.h"
#include "user/words/words.h"

void find_sites(struct process *process, enum resource resource, uint64_t window_end, uint64_t used,
		struct sites *sites)
{
	struct charges charges = sites_charge(resource_regions(process, resource), resource, window_end);

	for (size_t i = 0; i < charges.count; i++)
		origin_unwind(charges.charge[i].origin);
	sites_tally(&charges, used, sites);
	free(charges.charge);

	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	auto_free struct stack **stacks = must_calloc(sites->count, sizeof(*stacks));

	for (size_t i = 0; i < sites->count; i++)
		stacks[i] = sites->site[i].stack;
	symbols_name(process, stacks, sites->count);
	sites_finish(sites);
}

static void name_evidence(struct process *process, struct finding *finding)
{
	struct stack *stacks[1 + DEEDS] = {finding->stack};

	for (enum deed deed = 0; deed < DEEDS; deed++) {
		if (!finding->origins[deed])
			continue;
		origin_unwind(finding->origins[deed]);
		stacks[1 + deed] = origin_stack(finding->origins[deed]);
	}
	symbols_name(process, stacks, ARRAY_SIZE(stacks));
	finding_settle(finding);
}

void add_holders(struct process *process, struct finding *finding)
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

	find_sites(process, resource, windowed ? subject->limit.window_end : UINT64_MAX,
		   resource_used(subject), &finding->sites);
	if (space->tracked_late && resource != RESOURCE_GPU_MEMORY && sites_keep_growth(&finding->sites))
		finding->gaps |= GAP_LATE_DETAIL;
	finding->gaps |= space->has_gaps ? GAP_LOST_EVENTS : 0;
}

/* A program that unwinds, as Python does from a MemoryError, has let go of the evidence by its exit. */
static void recall_holders(struct finding *death)
{
	const struct finding *cause = death->caused_by;

	if (!sites_have_shrunk(&cause->sites, &death->sites))
		return;
	sites_release(&death->sites);
	death->sites = sites_copy(&cause->sites);
	death->gaps |= (cause->gaps & GAP_LATE_DETAIL) | GAP_RELEASED_SINCE;
}

void complete_finding(struct process *process, struct finding *finding)
{
	name_evidence(process, finding);
	if (finding->caused_by)
		name_evidence(process, finding->caused_by);
	add_holders(process, finding);
	if (finding->caused_by)
		recall_holders(finding);
	finding->has_perf_map = process->perf_map >= 0;
	finding->unknown_runtime =
		process->runtime && process->runtime->build.recognition == RUNTIME_UNKNOWN_VERSION
			? process->runtime->build.version
			: NULL;
	if (finding->stack && finding->stack->has_unknown_go)
		finding->unknown_runtime = "The Go that built it";
	describe(finding);
}

void add_pictures(struct process *process, struct cgroup_watch *cgroups, struct finding *finding)
{
	enum resource resource = layout_resource(finding);
	struct machine machine;

	history_sample(process->space, finding->time_ns, process_model_is_whole(process));
	if (finding_resident(finding))
		history_read_resident(process->space, finding->time_ns, finding_resident(finding));
	draw_timeline(process, cgroup_watch_find(cgroups, process->warned_cgroup), finding,
		      &finding->history);
	if (finding->kind == KIND_THRASHING && !finding->history.limit) {
		proc_read_machine(&machine);
		finding->history.limit = machine.ram_and_swap;
	}
	if (resource != RESOURCE_NONE)
		find_sites(process, resource, UINT64_MAX, 0, &finding->layout.sites);
	draw_layout(process, finding, &finding->layout);
}
