/*
 * Merges the kernel log with the probes' records, in the order in which they happened.
 *
 * An Xid is seen twice. Its line has the owner's pid, and is written first. Its kprobe has no pid, but fires
 * even when the driver does not log or the log has been overrun. So a line always counts, and a kprobe's
 * record only if no line accounts for it.
 */
#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/engine/state.h"

#define JOIN_WINDOW (2 * SECOND)
#define LINE_PATIENCE SECOND

/* The entry for this Xid, or else the stalest one, emptied. */
static struct unjoined_xid *unjoined(struct engine *engine, const struct gpu_event *event)
{
	struct unjoined_xid *table = engine->gpu.unjoined, *entry = table;

	for (struct unjoined_xid *other = table; other < table + UNJOINED_XIDS; other++) {
		if (other->xid == event->xid && strcmp(other->pci, event->pci) == 0 &&
		    event->place.time_ns <= other->latest_ns + JOIN_WINDOW)
			return other;
		if (other->latest_ns < entry->latest_ns)
			entry = other;
	}
	*entry = (struct unjoined_xid){.xid = event->xid, .latest_ns = event->place.time_ns};
	set_text(entry->pci, "%s", event->pci);
	return entry;
}

static void on_oom_report(const struct oom_report *report, void *context)
{
	struct engine *engine = context;

	memmove(engine->earlier_ooms + 1, engine->earlier_ooms, (EARLIER_OOMS - 1) * sizeof(*report));
	engine->earlier_ooms[0] = *report;
}

const struct oom_report *engine_find_oom_report(struct engine *engine, const char *cgroup)
{
	const struct oom_report *report = oom_log_open_report(&engine->oom_log);

	if (report && strcmp(report->limit_cgroup, cgroup) == 0)
		return report;
	for (report = engine->earlier_ooms; report < engine->earlier_ooms + EARLIER_OOMS; report++)
		if (strcmp(report->limit_cgroup, cgroup) == 0)
			return report;
	return NULL;
}

static void on_line(struct engine *engine, const struct log_line *line)
{
	struct gpu_event part;
	enum gpu_part kind = gpu_line_parse(line, &part);

	if (!kind) {
		oom_log_read(&engine->oom_log, line);
		return;
	}
	if (kind != GPU_PART_NAME && part.source == GPU_XID) {
		struct unjoined_xid *entry = unjoined(engine, &part);

		entry->count++;
		entry->latest_ns = part.place.time_ns;
	}
	engine->totals.events++;
	gpu_log_add(&engine->gpu.log, kind, &part);
}

void engine_read_log(struct engine *engine, uint64_t until_ns)
{
	for (const struct log_line *line; (line = kernel_log_next(&engine->log, until_ns));)
		on_line(engine, line);
}

void engine_on_xid(struct engine *engine, const struct wire_xid *record)
{
	const struct log_line *line;
	struct gpu_event event;

	xid_from_wire(record, &event);
	engine_read_log(engine, record->header.time_ns);
	while (!unjoined(engine, &event)->count &&
	       (line = kernel_log_next(&engine->log, record->header.time_ns + LOG_CLOCK_ERROR)))
		on_line(engine, line);

	struct unjoined_xid *entry = unjoined(engine, &event);

	if (entry->count)
		entry->count--;
	else
		gpu_log_add(&engine->gpu.log, xid_part_of(&event), &event);
}

/* Of what was logged before the start, only the cards' names are still news: each is logged once. */
int engine_open_log(struct engine *engine)
{
	uint64_t now = monotonic_ns();
	struct gpu_event part;

	engine->gpu.log = (struct gpu_log){engine_on_gpu_event, engine, .patience_ns = LINE_PATIENCE};
	engine->oom_log = (struct oom_log){.handle = on_oom_report, .context = engine};
	engine->log_hook = kernel_log_open(&engine->log);
	for (const struct log_line *line; (line = kernel_log_next(&engine->log, now));)
		if (strstr(line->message, "GPU-") && gpu_line_parse(line, &part) == GPU_PART_NAME)
			gpu_log_add(&engine->gpu.log, GPU_PART_NAME, &part);
	engine->log.lost = 0;

	int error = log_cursor_open(&engine->cursor, engine->config.state);

	if (!error && engine->cursor.resumes)
		kernel_log_resume(&engine->log, engine->cursor.sequence);
	return error;
}

/* Only when all that has been read has been told, so that a kill loses nothing. */
void engine_save_log_position(struct engine *engine)
{
	if (engine->log.fd >= 0 && !gpu_log_is_waiting(&engine->gpu.log) &&
	    !sink_backlog(engine->output->sink))
		log_cursor_save(&engine->cursor, kernel_log_position(&engine->log));
}
