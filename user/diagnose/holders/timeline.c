#include "user/diagnose/holders/pictures.h"

#include "user/model/space/history.h"

/* Only a limit on the measure itself: not the machine's commit limit, or the size of MAP_32BIT's window. */
static uint64_t limit_of(const struct finding *subject)
{
	const struct limit_evidence *evidence = &subject->limit;

	if (subject->kind == KIND_OOM_KILL)
		return subject->oom.limit;
	if (subject->kind == KIND_THRASHING)
		return subject->thrashing.limit;
	if (subject->cause == CAUSE_MACHINE_MEMORY)
		return evidence->limit;
	if (subject->kind == KIND_KILLED)
		return subject->killed.cgroup_limit;
	if (!(cause_table[subject->cause].traits & CAUSE_LIMITS_MEASURE) || !evidence->has_amounts)
		return 0;

	bool of_window = subject->cause == CAUSE_ADDRESS_SPACE || subject->cause == CAUSE_FRAGMENTATION ||
			 subject->cause == CAUSE_OVERSIZE;

	return of_window && evidence->window_end != evidence->usage.address_space ? 0 : evidence->limit;
}

uint64_t finding_resident(const struct finding *finding)
{
	if (finding->kind == KIND_OOM_KILL)
		return finding->oom.anon + finding->oom.file + finding->oom.shmem;
	if (finding->kind == KIND_THRASHING)
		return finding->thrashing.resident;
	return finding->kind == KIND_KILLED ? finding->killed.resident : 0;
}

/* The kernel's figure in the finding's own record, if it has one. */
static bool read_own_figure(const struct finding *finding, enum measure measure, uint64_t *value)
{
	const struct usage *usage = &finding->limit.usage;

	if (measure == MEASURE_RESIDENT) {
		*value = finding_resident(finding);
		return *value;
	}
	if (measure == MEASURE_GPU || (finding->kind != KIND_MAP_FAILED && finding->kind != KIND_NEAR_LIMIT))
		return false;
	*value = measure == MEASURE_CGROUP     ? finding->limit.used
		 : measure == MEASURE_MAPPINGS ? usage->mappings
		 : measure == MEASURE_DATA     ? usage->data
		 : measure == MEASURE_LOCKED   ? usage->locked
					       : usage->virtual;
	return true;
}

/* A watch knows shares of the limit and the swap together. The finding's bytes give them their scale. */
static void copy_cgroup(const struct cgroup_watch *cgroup, const struct finding *finding,
			struct timeline *timeline)
{
	for (size_t i = 0; cgroup && cgroup->level && i < cgroup->level_count; i++) {
		struct sample sample = cgroup->levels[i];

		sample.value = (unsigned __int128)sample.value * finding->limit.used / cgroup->level;
		if (sample.time_ns <= finding->time_ns)
			timeline->sample[timeline->count++] = sample;
	}
	timeline->estimated = true;
}

static void end_with(struct timeline *timeline, struct sample last)
{
	if (timeline->count && timeline->sample[timeline->count - 1].time_ns == last.time_ns)
		timeline->sample[timeline->count - 1] = last;
	else
		timeline->count = samples_add(timeline->sample, timeline->count, SAMPLES_CAP, last);
}

void draw_timeline(const struct process *process, const struct cgroup_watch *cgroup,
		   const struct finding *finding, struct timeline *timeline)
{
	const struct finding *subject = finding->caused_by ?: finding;
	const struct history *history = &process->space->history;
	const struct curve *gpu = process->gpu.ranges.history;
	enum measure measure = cause_table[subject->cause].measure ?: kind_table[subject->kind].measure;
	struct sample last = {.time_ns = finding->time_ns};

	*timeline = (struct timeline){.measure = measure,
				      .limit = limit_of(subject),
				      .sample = must_calloc(SAMPLES_CAP, sizeof(struct sample))};
	if (measure == MEASURE_CGROUP) {
		copy_cgroup(cgroup, finding, timeline);
	} else if (measure == MEASURE_GPU) {
		timeline->count = gpu ? curve_until(gpu, last.time_ns, timeline->sample) : 0;
		timeline->estimated = process->gpu.ranges.partial;
	} else {
		timeline->count = history_until(history, measure, last.time_ns, timeline->sample);
		timeline->estimated =
			measure == MEASURE_RESIDENT && history->trail && history->trail->resident_estimated;
	}
	if (!read_own_figure(finding, measure, &last.value)) {
		if (!timeline->count)
			return;
		/* The latest value still holds only if every call since has been seen. */
		last.value = timeline->sample[timeline->count - 1].value;
		timeline->estimated |= measure != MEASURE_GPU && !process_model_is_whole(process);
	}
	end_with(timeline, last);
}

/* The curve is of the process's own memory. Its files are mostly read in at the start, and count as at the
 * end. */
void draw_growth(const struct process *process, const struct finding *summary, struct timeline *timeline)
{
	const struct growth_record *record = &process->growth;
	const struct ending *ending = &summary->summary.ending;
	struct residence end = growth_end(record, summary->time_ns, ending->exited || ending->signal);
	uint64_t files = subtract_capped(end.resident, end.own);
	uint64_t first_files = subtract_capped(record->first.resident, record->first.own);
	/* What it gave back as it ended is no part of its growth. */
	uint64_t until_ns = end.own == record->peak.own ? record->peak.time_ns : summary->time_ns;

	*timeline = (struct timeline){.measure = MEASURE_RESIDENT,
				      .estimated = larger(files, first_files) - smaller(files, first_files) >
						   end.resident / 20,
				      .sample = must_calloc(SAMPLES_CAP, sizeof(struct sample))};
	timeline->count = curve_until(&record->own, smaller(until_ns, summary->time_ns), timeline->sample);
	for (size_t i = 0; i < timeline->count; i++)
		timeline->sample[i].value += i ? files : first_files;
	end_with(timeline, (struct sample){summary->time_ns, end.resident});
}
