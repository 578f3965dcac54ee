#include "user/engine/complete.h"

#include "user/base/clock.h"
#include "user/diagnose/gpu/card.h"
#include "user/diagnose/holders/keepers.h"
#include "user/diagnose/holders/pictures.h"
#include "user/diagnose/limit/standing.h"
#include "user/engine/heap/census.h"
#include "user/engine/heap/go_profile.h"
#include "user/host/proc.h"
#include "user/model/space/history.h"
#include "user/symbols/symbols.h"
#include "user/words/heap.h"
#include "user/words/labels.h"
#include "user/words/words.h"

/* Most programs take this much as they start. */
#define LEAST_KEPT_GROWTH (4 * MIB)
#define LEAST_BRIEF_GROWTH (24 * MIB)

/* With less than a tenth resident, what fills an address space is not in use. */
#define LEAST_RESIDENT_SHARE 10

static void name_sites(struct process *process, const struct sites *sites)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	auto_free struct stack **stacks = must_calloc(sites->count, sizeof(*stacks));

	for (size_t i = 0; i < sites->count; i++)
		stacks[i] = sites->site[i].stack;
	symbols_name(process, stacks, sites->count);
}

/* Frees the charges. */
static void tally_and_name(struct process *process, struct charges charges, uint64_t used,
			   struct sites *sites)
{
	for (size_t i = 0; i < charges.count; i++)
		origin_unwind(charges.charge[i].origin);
	sites_tally(&charges, used, sites);
	free(charges.charge);
	name_sites(process, sites);
}

void find_sites(struct process *process, enum resource resource, uint64_t window_end, uint64_t used,
		struct sites *sites)
{
	tally_and_name(process, sites_charge(resource_regions(process, resource), resource, window_end), used,
		       sites);
	sites_finish(sites);
}

void find_gpu_sites(struct process *process, const struct finding *refusal, struct sites *sites)
{
	const struct gpu_ranges *ranges = &process->gpu.ranges;

	tally_and_name(process, sites_charge_gpu(ranges, refusal), held_on_card(process, &refusal->card),
		       sites);
	for_each_site(site, sites)
		site->before_trace |=
			!site->stack && !site->mappings && process->predates_trace && ranges->partial;
	sites_finish(sites);
}

void add_touchers(struct process *process, enum touch_kind kind, uint64_t since_ns, struct finding *finding)
{
	struct charges charges = sites_charge(&process->space->touched, RESOURCE_RESIDENT, UINT64_MAX);
	size_t kept = 0;

	for (size_t i = 0; i < charges.count; i++)
		if (charges.charge[i].origin->touch_kind == kind &&
		    charges.charge[i].origin->time_ns >= since_ns)
			charges.charge[kept++] = charges.charge[i];
	charges.count = kept;
	tally_and_name(process, charges, 0, &finding->sites);
	sites_finish(&finding->sites);
	finding->has_own_sites = true;
}

static unsigned gather_keepers(struct process *process, const struct residence *end, bool only_of_growth,
			       struct keepers *keepers)
{
	const struct heap *heap = process->heap;
	cleanup(holdings_release) struct holdings now = holdings_of(process->space, process->start_ns);
	bool has_tidied_up =
		now.touched < heap->at_peak.touched / 10 * 9 && end->own >= heap->at_peak.own / 4 * 3;
	const struct holdings *holdings = has_tidied_up ? &heap->at_peak : &now;
	struct sites blocks, writers;

	tally_and_name(process, keepers_charge_mappings(holdings), 0, &blocks);
	for (size_t i = 0; i < heap->word_count; i++)
		origin_unwind(heap->words[i].maker);
	tally_and_name(process,
		       keepers_charge_words(heap, holdings,
					    subtract_capped(end->own, process->growth.first.own), &blocks,
					    keepers),
		       0, &writers);

	struct sites profiled = keepers_in_profile(heap, only_of_growth, keepers);

	name_sites(process, &profiled);
	return keepers_finish(heap, &blocks, &writers, &profiled, keepers);
}

char *name_main_keeper(struct process *process)
{
	cleanup(finding_release) struct finding finding = {.time_ns = monotonic_ns()};
	struct residence end = growth_end(&process->growth, finding.time_ns, false);

	finding.growth = growth_until(&process->growth, &end, CAUSE_UNKNOWN, UINT64_MAX);
	if (process->heap && process->space->tracked && finding.growth.end)
		(void)gather_keepers(process, &end, true, &finding.keepers);

	const struct site *keeper = main_keeper(&finding);

	return keeper ? must_strdup(keeper_name(keeper).text) : NULL;
}

static void add_census(struct process *process, bool has_ended, struct finding *finding)
{
	if (!has_ended)
		census_refresh(process, finding->kind != KIND_NEAR_LIMIT && finding->kind != KIND_SUMMARY);

	const struct heap *heap = process->heap;

	if (!heap)
		return;
	finding->census = heap->census;
	finding->census.age_ns =
		heap->census.total_bytes ? subtract_capped(finding->time_ns, heap->census.time_ns) : 0;
}

/* It takes G1 many cycles to show what is kept, and until then the census has to tell. */
static bool fills_half_its_heap(const struct process *process)
{
	if (!process->runtime)
		return false;

	struct runtime_reading reading = process->runtime->reading;

	reading.heap_kept = reading.heap_kept ?: process->heap->census.total_bytes;
	return heap_is_half_full(&reading);
}

void add_growth(struct process *process, const struct cgroup_watch *cgroups, struct finding *finding)
{
	bool is_summary = finding->kind == KIND_SUMMARY;
	bool has_ended = is_summary ? finding->summary.ending.exited || finding->summary.ending.signal
				    : kind_table[finding->kind].is_death;
	struct residence end = growth_end(&process->growth, finding->time_ns, has_ended);
	struct limit_reading nearest = {.limit = UINT64_MAX};

	sites_release(&finding->keepers.sites);
	if (!is_summary)
		add_census(process, has_ended, finding);
	if (!process->heap)
		return;
	if (is_summary && !has_ended)
		nearest = least_room(&process->heap->levels, cgroups, proc_available_memory());
	finding->growth = growth_until(&process->growth, &end, nearest.cause,
				       subtract_capped(nearest.limit, nearest.used));

	bool is_growing = finding->growth.end && !finding->growth.levelled;
	/* A table that grows by doubling looks level between its steps. */
	bool explains_growth =
		finding->growth.end &&
		4 * process->heap->census.total_bytes >= subtract_capped(end.own, process->growth.first.own);

	if (is_summary && (is_growing || explains_growth ||
			   heap_is_filling(process->heap, finding->time_ns) || fills_half_its_heap(process)))
		add_census(process, has_ended, finding);

	/* A program that only starts, works a moment and ends has nothing to answer for. */
	bool was_brief = has_ended && finding->growth.duration_ns < SECOND &&
			 end.own < process->growth.first.own + LEAST_BRIEF_GROWTH;

	if (is_summary && (!is_growing || was_brief))
		return;
	if (!has_ended)
		go_profile_refresh(process);
	if (!process->space->tracked)
		finding->gaps |= process->space->overflowed ? GAP_TOO_MANY_REGIONS : GAP_LIGHT_DETAIL;
	else if (finding->growth.end && end.own >= process->growth.first.own + LEAST_KEPT_GROWTH)
		finding->gaps |= gather_keepers(process, &end, is_summary, &finding->keepers);
}

/* As against address space that is only reserved, or a bad access. */
static bool is_about_memory_in_use(const struct finding *finding)
{
	const struct finding *subject = finding->caused_by ?: finding;
	enum resource resource = resource_of(subject);

	if (subject->cause == CAUSE_RUNTIME_HEAP || subject->cause == CAUSE_HEAP ||
	    subject->cause == CAUSE_DIRECT_MEMORY)
		return true;
	return resource == RESOURCE_RESIDENT ||
	       ((resource == RESOURCE_ADDRESSES || resource == RESOURCE_DATA) &&
		finding->severity > SEVERITY_NOTICE && subject->limit.requested / 4 <= subject->limit.used &&
		subject->limit.usage.resident >= subject->limit.used / LEAST_RESIDENT_SHARE);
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

	if (finding->has_own_sites)
		return;
	sites_release(&finding->sites);
	if (resource == RESOURCE_NONE)
		return;
	if (resource == RESOURCE_GPU_MEMORY) {
		find_gpu_sites(process, subject, &finding->sites);
		finding->gaps |= process->lost ? GAP_LOST_EVENTS : 0;
		return;
	}
	if (!space->tracked) {
		finding->gaps |= space->overflowed ? GAP_TOO_MANY_REGIONS : GAP_LIGHT_DETAIL;
		return;
	}

	bool windowed = resource == RESOURCE_ADDRESSES && subject->cause != CAUSE_RLIMIT_AS;

	find_sites(process, resource, windowed ? subject->limit.window_end : UINT64_MAX,
		   resource_used(subject), &finding->sites);
	if (space->tracked_late && sites_keep_growth(&finding->sites))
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
	/* A process that is asked to end lets go of its memory, so its holders were taken at the signal. */
	if (finding->kind != KIND_KILLED || !finding->sites.count)
		add_holders(process, finding);
	if (finding->caused_by)
		recall_holders(finding);
	if (finding->caused_by && finding->caused_by->cause == CAUSE_GPU_MEMORY)
		inherit_card(process->last_words, finding);
	if (is_about_memory_in_use(finding))
		add_growth(process, NULL, finding);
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
