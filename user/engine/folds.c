/* Repeats: the first of a finding is told at once, and the rest as a count. */
#include "user/base/clock.h"
#include "user/base/units.h"
#include "user/engine/state.h"

#define SHORTEST_SILENCE (SECOND / 2)
#define LONGEST_SILENCE (60 * SECOND)

static void tell(struct engine *engine, struct process *process, struct fold *fold, enum rank rank)
{
	struct identity *identity = &fold->finding.process;

	identity->exe = process->exe;
	identity->cgroup = process->cgroup;
	if (fold->told)
		engine_show(engine, process, &fold->finding, rank);
	else
		engine_publish(engine, process, &fold->finding);
	/* The process may replace these strings. */
	identity->exe = identity->cgroup = NULL;
	fold->told = fold->finding.count;
	fold->told_ns = monotonic_ns();
}

void engine_tell_fold(struct engine *engine, struct process *process, struct fold *fold)
{
	if (!fold->told)
		tell(engine, process, fold, RANK_REPORT);
}

void engine_tell_cause_of_death(struct engine *engine, struct process *process, struct fold *fold)
{
	engine_tell_fold(engine, process, fold);
	if (fold->finding.withheld)
		tell(engine, process, fold, RANK_DEATH);
}

void engine_count_repeats(struct engine *engine, struct fold *fold, uint64_t times, uint64_t time_ns)
{
	fold->finding.count += times;
	fold->latest_ns = larger(fold->latest_ns, time_ns);
	if (fold->told)
		metrics_count_finding(&engine->metrics, &fold->finding, times);
}

void engine_tell_repeats_of(struct engine *engine, struct fold *fold, bool in_report, bool final)
{
	if (!fold->told || fold->told == fold->finding.count || fold->finding.withheld)
		return;

	/* Each silence is as long as the finding's age before it. */
	uint64_t now = monotonic_ns();
	uint64_t silence = smaller(subtract_capped(fold->told_ns, fold->finding.time_ns), LONGEST_SILENCE);

	if (!final && now < fold->told_ns + larger(silence, SHORTEST_SILENCE))
		return;
	if (sink_admits(engine->output->sink, in_report ? RANK_DEATH : RANK_REPORT))
		engine->output->repeat(engine->output, &fold->finding, in_report);
	fold->told = fold->finding.count;
	fold->told_ns = now;
}

void engine_tell_repeats(struct engine *engine, struct process *process, const struct finding *death,
			 bool final)
{
	struct fold *fold;

	LL_FOREACH(process->folds, fold)
		engine_tell_repeats_of(engine, fold, death && death->caused_by == &fold->finding, final);
}
