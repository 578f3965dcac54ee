/* Completes a finding with names, holders and words, and hands it to the outputs. */
#include <inttypes.h>

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/diagnose/words.h"
#include "user/engine/state.h"
#include "user/symbols/names.h"
#include "user/symbols/unwind.h"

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

void engine_find_sites(const struct space *space, enum resource resource, uint64_t window_end, uint64_t used,
		       struct sites *sites)
{
	struct charges charges = sites_charge(space, resource, window_end);

	for (size_t i = 0; i < charges.count; i++)
		unwind_origin(charges.charge[i].origin);
	sites_tally(&charges, used, sites);
	free(charges.charge);
	for (size_t i = 0; i < sites->count; i++)
		stack_name(sites->site[i].stack);
	sites_finish(sites, resource);
}

static void name_stacks(const struct finding *finding)
{
	const struct origin *origins[] = {finding->mapped, finding->freed};

	stack_name(finding->stack);
	for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
		if (!origins[i])
			continue;
		unwind_origin(origins[i]);
		stack_name(origin_stack(origins[i]));
	}
}

static void add_sites(const struct space *space, struct finding *finding)
{
	const struct finding *subject = finding->caused_by ?: finding;
	enum resource resource = resource_of(subject);

	if (resource == RESOURCE_NONE)
		return;
	if (!space->tracked) {
		finding->gaps |= space->overflowed ? GAP_TOO_MANY_REGIONS : GAP_LIGHT_DETAIL;
		return;
	}

	bool windowed = resource == RESOURCE_ADDRESSES && subject->cause != CAUSE_RLIMIT_AS;

	engine_find_sites(space, resource, windowed ? subject->limit.window_end : UINT64_MAX,
			  resource_used(subject), &finding->sites);
	finding->gaps |= space->has_gaps ? GAP_LOST_EVENTS : 0;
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

void engine_publish(struct engine *engine, struct process *process, struct finding *finding)
{
	note_warning(process, finding);
	set_text(finding->id, "%016" PRIx64 "-%" PRIu64, engine->run_id, ++engine->finding_count);
	metrics_count_finding(&engine->metrics, finding, finding->count);
	engine->totals.findings[finding->severity]++;
	if (finding->severity == SEVERITY_NOTICE) {
		engine->totals.notice_cause = cause_name(finding->cause);
		if (!engine->output->shows_notices)
			return;
	}
	name_stacks(finding);
	if (finding->caused_by)
		name_stacks(finding->caused_by);
	add_sites(process->space, finding);
	describe(finding);
	engine->output->finding(engine->output, finding);
	sink_flush(engine->output->sink);
}
