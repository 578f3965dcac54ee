/*
 * Joins the two views of an Xid. The log line has the owner's pid and is written first. The kprobe
 * has no pid, but fires even when the driver does not log or the log cannot be read. So a line is
 * told at once, and a kprobe record only if no line accounts for it.
 */
#include "user/diagnose/gpu.h"

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/engine/state.h"
#include "user/source/xid_line.h"

/* The kprobe fires microseconds after the line is logged, but the line's time is when it was read. */
#define JOIN_WINDOW (2 * SECOND)

/* The same Xid after this long a pause is a new finding. */
#define FOLD_WINDOW (60 * SECOND)
#define GPU_FOLDS_CAP 256

static bool is_same_xid(const struct xid_event *event, unsigned xid, const char *pci)
{
	return event->xid == xid && strcmp(event->pci, pci) == 0;
}

/* Drops the GPU folds that have gone quiet, and returns the one that this finding repeats. */
static struct fold *find_fold(struct engine *engine, struct process *owner, const struct finding *finding)
{
	const struct xid_event *event = &finding->gpu.event;
	struct fold *fold, *next, *found = NULL;
	size_t count = 0;

	LL_FOREACH_SAFE(owner->folds, fold, next) {
		const struct finding *first = &fold->finding;

		if (first->kind != KIND_GPU_FAULT && first->kind != KIND_GPU_ERROR)
			continue;
		if (fold != owner->gpu_trouble &&
		    (++count > GPU_FOLDS_CAP || event->time_ns > fold->latest_ns + FOLD_WINDOW)) {
			engine_tell_repeats(engine, owner, NULL, true);
			LL_DELETE(owner->folds, fold);
			free(fold);
		} else if (is_same_xid(event, first->gpu.event.xid, first->gpu.event.pci) &&
			   first->cause == finding->cause && first->gpu.event.host_pid == event->host_pid &&
			   event->time_ns <= fold->latest_ns + FOLD_WINDOW) {
			found = fold;
		}
	}
	return found;
}

static void on_xid(struct engine *engine, const struct xid_event *event)
{
	struct process *traced = event->host_pid ? process_find(engine->processes, event->host_pid) : NULL;
	struct process *owner = traced ?: &engine->nobody;
	struct finding finding = finding_about(owner, &(struct wire_header){.time_ns = event->time_ns});

	diagnose_xid(event, &finding);
	if (!traced && engine->config.probes.scope != SCOPE_ALL && !xid_concerns_everyone(&finding))
		return;
	metrics_count_xid(&engine->metrics, event);
	set_text(finding.process.thread, "%s", event->name);
	if (!traced) {
		finding.process.host_pid = event->host_pid;
		finding.process.pid = probes_sees_host_pids(engine->probes) ? event->host_pid : 0;
		set_text(finding.process.comm, "%s", event->name);
	}

	struct fold *fold = find_fold(engine, owner, &finding);

	if (fold)
		engine_count_repeats(engine, fold, 1, event->time_ns);
	else
		engine_tell_fold(engine, owner, fold = fold_new(owner, &finding));
	if (traced && finding.severity == SEVERITY_CRITICAL)
		traced->gpu_trouble = fold;
}

/* The entry for this Xid, or else the stalest one, emptied. */
static struct unjoined_xid *unjoined(struct engine *engine, const struct xid_event *event)
{
	struct unjoined_xid *entry = engine->unjoined;

	for (struct unjoined_xid *other = entry; other < engine->unjoined + UNJOINED_XIDS; other++) {
		if (is_same_xid(event, other->xid, other->pci) &&
		    event->time_ns <= other->latest_ns + JOIN_WINDOW)
			return other;
		if (other->latest_ns < entry->latest_ns)
			entry = other;
	}
	*entry = (struct unjoined_xid){.xid = event->xid};
	set_text(entry->pci, "%s", event->pci);
	return entry;
}

void engine_on_xid_line(struct engine *engine, struct xid_event *event)
{
	event->time_ns = monotonic_ns();

	struct unjoined_xid *entry = unjoined(engine, event);

	entry->count++;
	entry->latest_ns = event->time_ns;
	engine->totals.events++;
	on_xid(engine, event);
}

void engine_on_xid(struct engine *engine, const struct wire_xid *record)
{
	struct xid_event event;

	engine_read_log(engine);
	xid_from_wire(record, &event);

	struct unjoined_xid *entry = unjoined(engine, &event);

	if (entry->count)
		entry->count--;
	else
		on_xid(engine, &event);
}
