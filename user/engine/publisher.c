#include "user/engine/publisher.h"

#include "user/base/clock.h"
#include "user/diagnose/holders/pictures.h"
#include "user/engine/complete.h"
#include "user/words/words.h"

#define STILL_ON_SCREEN (10 * SECOND)
#define SHORTEST_SILENCE (SECOND / 2)
#define LONGEST_SILENCE (60 * SECOND)

/* With a reader this far behind, the queue's room is kept for the findings themselves. */
#define LONGEST_BACKLOG MIB

#define UNITS_PER_FINDING 256

#define EVERY_OUTPUT (~0U)

void publisher_init(struct publisher *publisher, const struct outputs *outputs, const struct tracker *tracker)
{
	*publisher = (struct publisher){.outputs = outputs, .tracker = tracker};
	for (size_t i = 0; i < outputs->count; i++) {
		publisher->shows_descendants |= outputs->each[i].shows_descendants;
		publisher->shows_pictures |= outputs->each[i].shows_pictures;
		publisher->shows_keepers |= outputs->each[i].shows_keepers;
		publisher->shows_vitals |= outputs->each[i].vitals != NULL;
	}
}

void publisher_flush(const struct publisher *publisher)
{
	for_each_output(output, publisher->outputs, sink)
		sink_flush(output->sink);
}

size_t publisher_backlog(const struct publisher *publisher)
{
	size_t bytes = 0;

	for_each_output(output, publisher->outputs, sink)
		bytes += sink_backlog(output->sink);
	return bytes;
}

uint64_t publisher_dropped(const struct publisher *publisher)
{
	uint64_t count = 0;

	for_each_output(output, publisher->outputs, sink)
		count += output->sink->dropped;
	return count;
}

static unsigned bit_of(const struct publisher *publisher, const struct output *output)
{
	return 1U << (output - publisher->outputs->each);
}

static bool admits(const struct output *output, enum rank rank)
{
	return !output->sink || sink_admits(output->sink, rank);
}

static bool shows(const struct output *output, const struct finding *finding, const struct delivery *delivery)
{
	return output->shows_notices || !finding_is_quiet(finding) ||
	       (output->shows_causes && delivery->is_cause);
}

static void draw(struct publisher *publisher, struct process *process, struct finding *finding)
{
	uint64_t now = monotonic_ns();

	/* Fragmentation is a notice while the process copes, and only a map shows it. */
	if (process == &publisher->tracker->nobody ||
	    (finding->severity == SEVERITY_NOTICE && resource_of(finding) == RESOURCE_NONE))
		return;
	finding->rationed = publisher_backlog(publisher) > LONGEST_BACKLOG ||
			    !ration_allows(&publisher->ration, finding->severity, now);
	if (finding->rationed)
		return;
	add_pictures(process, publisher->tracker->cgroups, finding);
	ration_spend(&publisher->ration,
		     UNITS_PER_FINDING + finding->history.count + finding->layout.range_count, now);
}

/* Writes to those of the outputs in `among` that have room for that rank. */
static void show(struct publisher *publisher, struct process *process, struct finding *finding,
		 struct delivery *delivery, unsigned among, enum rank rank)
{
	unsigned takers = 0;
	bool with_pictures = false;

	delivery->withheld = 0;
	for_each_output(output, publisher->outputs, finding) {
		if (!(among & bit_of(publisher, output)) || !shows(output, finding, delivery))
			continue;
		*(admits(output, rank) ? &takers : &delivery->withheld) |= bit_of(publisher, output);
		with_pictures |= output->shows_pictures && takers & bit_of(publisher, output);
	}
	/* A death may quote a GPU error's words, and they cost nothing. */
	if (!takers && !delivery->withheld && finding->kind != KIND_GPU_ERROR)
		return;
	finding->workload = workload_named(&publisher->containers, finding->process.cgroup, true);
	if (takers || finding->kind == KIND_GPU_ERROR)
		complete_finding(process, finding);
	if (with_pictures)
		draw(publisher, process, finding);
	for_each_output(output, publisher->outputs, finding)
		if (takers & bit_of(publisher, output))
			output->finding(output, finding, delivery);
	finding_drop_pictures(finding);
	publisher_flush(publisher);
}

/* Returns whether the process has just been warned of the same. */
static bool note_warning(struct process *process, const struct finding *finding)
{
	if (finding->severity != SEVERITY_WARNING || resource_of(finding) == RESOURCE_NONE)
		return false;

	bool foretold = process->warned_ns && process->warned_of == finding->cause &&
			finding->time_ns < process->warned_ns + STILL_ON_SCREEN;

	process->warned_of = finding->cause;
	process->warned_ns = finding->time_ns;
	return foretold;
}

static void tell_first(struct publisher *publisher, struct process *process, struct finding *finding,
		       struct delivery *delivery, uint64_t latest_ns)
{
	/* A death may quote a GPU error, which must then have been shown. */
	bool grave = finding->severity == SEVERITY_CRITICAL || finding->kind == KIND_GPU_ERROR;
	bool quiet = finding_is_quiet(finding);

	delivery->foretold |= note_warning(process, finding);
	finding_assign_id(finding);
	publisher->totals.findings[quiet ? SEVERITY_NOTICE : larger(finding->severity, SEVERITY_WARNING)]++;
	publisher->totals.notice_cause = quiet ? finding->cause : publisher->totals.notice_cause;
	publisher->has_urgent_counts |= grave;
	show(publisher, process, finding, delivery, EVERY_OUTPUT, grave ? RANK_DEATH : RANK_REPORT);
	for_each_output(output, publisher->outputs, count)
		output->count(output, finding, finding->count, latest_ns);
}

void publish(struct publisher *publisher, struct process *process, struct finding *finding)
{
	tell_first(publisher, process, finding, &(struct delivery){0}, finding->time_ns);
	finding_release(finding);
}

/* A second time, it goes only to the outputs that had no room for it, and now has a death's rank. */
static void tell_fold(struct publisher *publisher, struct process *process, struct fold *fold)
{
	struct identity *identity = &fold->finding.process;

	identity->exe = process->exe;
	identity->cgroup = process->cgroup;
	if (fold->delivery.count)
		show(publisher, process, &fold->finding, &fold->delivery, fold->delivery.withheld,
		     RANK_DEATH);
	else
		tell_first(publisher, process, &fold->finding, &fold->delivery, fold->latest_ns);
	/* Though nobody is shown it, a death may need its holders, once the process has let go of them. */
	if (!fold->delivery.count && fold->finding.kind == KIND_MAP_FAILED && !fold->finding.sites.count)
		add_holders(process, &fold->finding);
	/* The process may replace these strings. */
	identity->exe = identity->cgroup = NULL;
	fold->delivery.count = fold->finding.count;
	fold->delivery.told_ns = monotonic_ns();
}

void publish_fold(struct publisher *publisher, struct process *process, struct fold *fold)
{
	if (!fold->delivery.count)
		tell_fold(publisher, process, fold);
}

void publish_count(struct publisher *publisher, const struct fold *fold, uint64_t times)
{
	for_each_output(output, publisher->outputs, count)
		output->count(output, &fold->finding, times, fold->latest_ns);
}

void count_repeats(struct publisher *publisher, struct fold *fold, uint64_t times, uint64_t time_ns)
{
	fold->finding.count += times;
	fold->latest_ns = larger(fold->latest_ns, time_ns);
	if (fold->delivery.count)
		publish_count(publisher, fold, times);
}

void publish_repeats(struct publisher *publisher, struct fold *fold, const struct finding *death, bool final)
{
	struct delivery *delivery = &fold->delivery;
	bool in_report = death && death->caused_by == &fold->finding;

	if (!delivery->count || delivery->count == fold->finding.count)
		return;

	/* Each silence is as long as the finding's age before it. */
	uint64_t now = monotonic_ns();
	uint64_t silence =
		smaller(subtract_capped(delivery->told_ns, fold->finding.time_ns), LONGEST_SILENCE);

	if (!final && now < delivery->told_ns + larger(silence, SHORTEST_SILENCE))
		return;
	for_each_output(output, publisher->outputs, repeat)
		if (shows(output, &fold->finding, delivery) &&
		    !(delivery->withheld & bit_of(publisher, output)) &&
		    admits(output, in_report ? RANK_DEATH : RANK_REPORT))
			output->repeat(output, &fold->finding, in_report);
	delivery->count = fold->finding.count;
	delivery->told_ns = now;
}

void publish_all_repeats(struct publisher *publisher, struct fold *list, const struct finding *death,
			 bool final)
{
	for (; list; list = list->next)
		publish_repeats(publisher, list, death, final);
}

/* It is then owed to the outputs that passed it over as a notice. */
static void mark_as_cause(const struct publisher *publisher, struct fold *fold)
{
	for_each_output(output, publisher->outputs, shows_causes) {
		if (shows(output, &fold->finding, &fold->delivery))
			continue;
		fold->delivery.withheld |= bit_of(publisher, output);
		fold->finding.has_own_sites |= fold->finding.sites.count;
	}
	fold->delivery.is_cause = true;
}

void publish_death(struct publisher *publisher, struct process *process, struct finding *death)
{
	struct fold *fold;

	LL_FOREACH(process->folds, fold) {
		if (&fold->finding != death->caused_by)
			continue;
		publish_fold(publisher, process, fold);
		mark_as_cause(publisher, fold);
		if (!fold->delivery.withheld)
			continue;
		publish_repeats(publisher, fold, death, true);
		tell_fold(publisher, process, fold);
	}
	publish_all_repeats(publisher, process->folds, death, true);
	publish(publisher, process, death);
	process->death_told = true;
}

void publish_summary(struct publisher *publisher, struct process *process, struct finding *summary,
		     bool asked)
{
	for_each_output(output, publisher->outputs, finding) {
		if (!(asked || process->is_target || output->shows_descendants) ||
		    !admits(output, process->is_target ? RANK_DEATH : RANK_REPORT))
			continue;
		if (!summary->wall_ns) {
			summary->workload = workload_named(&publisher->containers, process->cgroup, false);
			find_sites(process, RESOURCE_ADDRESSES, UINT64_MAX, 0, &summary->sites);
			add_growth(process, publisher->tracker->cgroups, summary);
			if (publisher->shows_pictures && summary->growth.end && (asked || process->is_target))
				draw_growth(process, summary, &summary->history);
			finding_settle(summary);
			describe(summary);
		}
		output->finding(output, summary, &(struct delivery){.foretold = process->death_told});
	}
}

void publish_call(struct publisher *publisher, const struct process *process, const struct call_event *call)
{
	for_each_output(output, publisher->outputs, call)
		if (admits(output, RANK_EVENT))
			output->call(output, &process->identity, call);
}

void publish_remark(struct publisher *publisher, const char *remark)
{
	bool has_place = false;

	for_each_output(output, publisher->outputs, remark) {
		has_place = true;
		if (admits(output, RANK_REPORT))
			output->remark(output, remark);
	}
	if (!has_place)
		complain("%s", remark);
}

void publish_vitals(struct publisher *publisher, const struct vitals *vitals)
{
	publisher->vitals_error = 0;
	publisher->has_urgent_counts = false;
	for_each_output(output, publisher->outputs, vitals)
		publisher->vitals_error = output->vitals(output, vitals) ?: publisher->vitals_error;
}
