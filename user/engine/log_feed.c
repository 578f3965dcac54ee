#include "user/engine/log_feed.h"

#include "user/base/base.h"
#include "user/base/clock.h"

#define JOIN_WINDOW (2 * SECOND)
#define LINE_PATIENCE SECOND

/* The entry for this Xid, or else the stalest one, emptied. */
static struct unjoined_xid *unjoined(struct log_feed *feed, const struct gpu_event *event)
{
	struct unjoined_xid *table = feed->unjoined, *entry = table;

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

static void on_gpu_report(const struct gpu_event *report, void *context)
{
	struct log_feed *feed = context;

	feed->handle(&(struct gpu_report_event){{EVENT_GPU_REPORT, .time_ns = report->place.time_ns}, report}
			      .header,
		     feed->context);
}

static void on_oom_report(const struct oom_report *report, void *context)
{
	struct log_feed *feed = context;

	memmove(feed->earlier_ooms + 1, feed->earlier_ooms, (EARLIER_OOMS - 1) * sizeof(*report));
	feed->earlier_ooms[0] = *report;
	if (feed->is_catching_up && report->killed && !feed->may_be_inside_report)
		feed->handle(
			&(struct missed_oom_event){{EVENT_MISSED_OOM, .time_ns = report->latest_ns}, report}
				 .header,
			feed->context);
	feed->may_be_inside_report = false;
}

const struct oom_report *log_feed_find_oom(struct log_feed *feed, const char *cgroup)
{
	const struct oom_report *report = oom_log_open_report(&feed->oom);

	if (report && strcmp(report->limit_cgroup, cgroup) == 0)
		return report;
	for (report = feed->earlier_ooms; report < feed->earlier_ooms + EARLIER_OOMS; report++)
		if (strcmp(report->limit_cgroup, cgroup) == 0)
			return report;
	return NULL;
}

const struct oom_report *log_feed_find_deadlock(struct log_feed *feed)
{
	const struct oom_report *open = oom_log_open_report(&feed->oom);

	return open && open->extras.nobody_killable	    ? open
	       : feed->earlier_ooms->extras.nobody_killable ? feed->earlier_ooms
							    : NULL;
}

static void on_line(struct log_feed *feed, const struct log_line *line)
{
	struct gpu_event part;
	enum gpu_part kind = gpu_line_parse(line, &part);

	if (!kind) {
		oom_log_read(&feed->oom, line);
		return;
	}
	if (kind != GPU_PART_NAME && part.source == GPU_XID) {
		struct unjoined_xid *entry = unjoined(feed, &part);

		entry->count++;
		entry->latest_ns = part.place.time_ns;
	}
	feed->gpu_lines++;
	gpu_log_add(&feed->gpu, kind, &part);
}

void log_feed_read(struct log_feed *feed, uint64_t until_ns)
{
	for (const struct log_line *line; (line = kernel_log_next(&feed->log, until_ns));)
		on_line(feed, line);
}

void log_feed_catch_up(struct log_feed *feed)
{
	uint64_t now = monotonic_ns();

	feed->is_catching_up = feed->cursor.resumes;
	feed->may_be_inside_report = feed->cursor.sequence;
	for (const struct log_line *line;
	     feed->is_catching_up && (line = kernel_log_next(&feed->log, now));) {
		feed->may_be_inside_report &=
			!strstr(line->message, " invoked oom-killer") && !feed->log.lost;
		on_line(feed, line);
	}

	const struct oom_report *last = oom_log_open_report(&feed->oom);

	if (last && last->killed)
		oom_log_flush(&feed->oom);
	feed->is_catching_up = false;
}

void log_feed_add_xid(struct log_feed *feed, const struct xid_event *xid)
{
	const struct log_line *line;
	struct gpu_event event;

	xid_parse(xid, &event);
	log_feed_read(feed, xid->header.time_ns);
	while (!unjoined(feed, &event)->count &&
	       (line = kernel_log_next(&feed->log, xid->header.time_ns + LOG_CLOCK_ERROR)))
		on_line(feed, line);

	struct unjoined_xid *entry = unjoined(feed, &event);

	if (entry->count)
		entry->count--;
	else
		gpu_log_add(&feed->gpu, xid_part_of(&event), &event);
}

/* Of what was logged before the start, only the cards' names are still news: each is logged once. */
int log_feed_open(struct log_feed *feed, const char *state, event_handler *handle, void *context)
{
	uint64_t now = monotonic_ns();
	struct gpu_event part;

	feed->handle = handle;
	feed->context = context;
	feed->gpu = (struct gpu_log){on_gpu_report, feed, .patience_ns = LINE_PATIENCE};
	feed->oom = (struct oom_log){.handle = on_oom_report, .context = feed};
	feed->hook = kernel_log_open(&feed->log);
	for (const struct log_line *line; (line = kernel_log_next(&feed->log, now));)
		if (strstr(line->message, "GPU-") && gpu_line_parse(line, &part) == GPU_PART_NAME)
			gpu_log_add(&feed->gpu, GPU_PART_NAME, &part);
	feed->log.lost = 0;

	int error = log_cursor_open(&feed->cursor, state);

	if (!error && feed->cursor.resumes)
		kernel_log_resume(&feed->log, feed->cursor.sequence);
	return error;
}

void log_feed_save_position(struct log_feed *feed)
{
	if (feed->log.fd >= 0 && !gpu_log_is_waiting(&feed->gpu))
		log_cursor_save(&feed->cursor, kernel_log_position(&feed->log));
}

void log_feed_close(struct log_feed *feed)
{
	log_cursor_close(&feed->cursor);
	gpu_log_release(&feed->gpu);
	oom_log_release(&feed->oom);
	kernel_log_close(&feed->log);
}
