/* What a process did, and who holds its memory: when it or the trace ends, and at SIGUSR1. */
#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"
#include "user/words/trace.h"

/* The ring is not read while their stacks are unwound. */
#define MOST_OTHERS MAX_AT_FULL
#define MOST_DESCENDANTS_IN_TEXT 5

#define NOTABLE_GROWTH (4 * MIB)
#define NOTABLE_GROWTH_TO_END (32 * MIB)
#define SHORTEST_NOTABLE_LIFE (SECOND / 2)

struct holder {
	struct process *process;
	struct process_totals totals;
};

/* A compiler grows all its short life, and that is no news. */
static bool kept_growing(const struct process *process, uint64_t time_ns, bool has_ended)
{
	struct residence end = growth_end(&process->growth, time_ns, has_ended);
	struct resident_growth growth = growth_until(&process->growth, &end, CAUSE_UNKNOWN, UINT64_MAX);
	uint64_t grown = subtract_capped(growth.end, growth.start);

	if (!process->death_told && heap_is_filling(process->heap, time_ns) &&
	    (!has_ended || process->is_target))
		return true;
	if (growth.levelled || process->death_told)
		return false;
	if (!has_ended)
		return grown >= larger(NOTABLE_GROWTH, growth.start / 50);
	return grown >= NOTABLE_GROWTH_TO_END &&
	       (process->is_target || growth.duration_ns >= SHORTEST_NOTABLE_LIFE);
}

static bool has_summary(const struct watch *watch, const struct process *process)
{
	return traces_named_processes(watch->settings) &&
	       (process->is_target || watch->publisher->shows_descendants);
}

static void tell(const struct watch *watch, struct process *process, uint64_t time_ns,
		 struct summary_evidence evidence, bool asked)
{
	struct finding summary = finding_about(process, time_ns);

	summary.kind = KIND_SUMMARY;
	summary.summary = evidence;
	publish_summary(watch->publisher, process, &summary, asked);
	finding_release(&summary);
}

static void tell_survivor(const struct watch *watch, struct process *process, bool asked)
{
	struct process_totals totals;
	struct fault_counts faults = {0};

	if (!probes_totals(watch->probes, process->host_pid, &totals))
		return;
	(void)proc_read_faults(process->proc_id, &faults);
	totals.minor_faults = faults.minor;
	totals.major_faults = faults.major;
	totals.peak_resident = proc_peak_resident(process->proc_id);
	tell(watch, process, monotonic_ns(), (struct summary_evidence){.totals = totals}, asked);
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct exit_event *exit = data;
	bool grew =
		traces_named_processes(watch->settings) && kept_growing(process, exit->header.time_ns, true);

	watch->publisher->totals.growing += grew;
	if (grew || has_summary(watch, process))
		tell(watch, process, exit->header.time_ns,
		     (struct summary_evidence){ending_of(exit->status), exit->totals}, grew);
}

static void on_trace_end(const struct watch *watch, struct process *process, const void *data)
{
	for (process = watch->tracker->processes; process; process = process->hh.next) {
		bool grew = !process->exited_ns && kept_growing(process, monotonic_ns(), false);

		watch->publisher->totals.growing += grew;
		if ((grew && traces_named_processes(watch->settings)) ||
		    (!process->exited_ns && has_summary(watch, process)))
			tell_survivor(watch, process, grew);
	}
}

static int targets_then_biggest(const void *first, const void *second)
{
	const struct holder *a = first, *b = second;

	if (a->process->is_target != b->process->is_target)
		return a->process->is_target ? -1 : 1;
	return (a->totals.peak_virtual < b->totals.peak_virtual) -
	       (a->totals.peak_virtual > b->totals.peak_virtual);
}

static size_t find_holders(const struct watch *watch, struct holder *holders)
{
	struct process *process, *next;
	size_t count = 0;

	HASH_ITER(hh, watch->tracker->processes, process, next)
		if (!process->exited_ns && (process->is_target || process->space->tracked) &&
		    probes_totals(watch->probes, process->host_pid, &holders[count].totals))
			holders[count++].process = process;
	qsort(holders, count, sizeof(*holders), targets_then_biggest);
	return count;
}

static void on_asked(const struct watch *watch, struct process *process, const void *data)
{
	auto_free struct holder *holders =
		must_calloc(HASH_COUNT(watch->tracker->processes) + 1, sizeof(*holders));
	size_t count = find_holders(watch, holders), told = 0;
	size_t others = traces_named_processes(watch->settings) && !watch->publisher->shows_descendants
				? MOST_DESCENDANTS_IN_TEXT
				: MOST_OTHERS;
	bool some_untracked = false;

	for (; told < count && (holders[told].process->is_target || others--); told++) {
		tell_survivor(watch, holders[told].process, true);
		some_untracked |= !holders[told].process->space->tracked;
	}
	if (told < count)
		publish_remark(watch->publisher, holders_left_out(count - told).text);
	if (!told || some_untracked)
		publish_remark(watch->publisher, holders_unknown(watch->settings->probes.detail, told).text);
}

const struct watcher summaries_watcher = {.on = {[EVENT_EXIT] = on_process_exit,
						 [EVENT_TRACE_ENDS] = on_trace_end,
						 [EVENT_HOLDERS_ASKED] = on_asked}};
