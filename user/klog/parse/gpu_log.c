#include "user/klog/parse/gpu_log.h"

#include "user/base/containers.h"
#include "user/klog/parse/log_marker.h"

/* Lines that never pause must not keep their error waiting for ever. */
#define MOST_PATIENCES 2

struct gpu_report {
	struct gpu_event event;
	uint64_t latest_ns;
	bool is_error; /* some lines are the start of one only if others follow */
	bool handed_over; /* it stays open for the lines that only repeat it */
	struct gpu_report *next;
};

enum gpu_part gpu_line_parse(const struct log_line *line, struct gpu_event *part)
{
	struct log_marker marker = log_marker_of(line);
	enum gpu_part (*parse)(const char *, struct gpu_event *) =
		marker.subject == LOG_NVIDIA	 ? nvidia_line_parse
		: marker.subject == LOG_NVSWITCH ? nvswitch_line_parse
		: marker.subject == LOG_AMDGPU	 ? amdgpu_line_parse
		: marker.subject == LOG_INTEL	 ? intel_line_parse
						 : NULL;

	if (!parse)
		return GPU_PART_NONE;
	*part = (struct gpu_event){.place = line->place, .reports = 1};
	text_clean(part->raw, sizeof(part->raw), marker.at, sizeof(part->raw));
	return parse(marker.at, part);
}

static void hand_over(struct gpu_log *log, struct gpu_report *report)
{
	if (report->handed_over || !report->is_error)
		return;
	report->handed_over = true;
	log->handle(&report->event, log->context);
}

static void close_report(struct gpu_log *log, struct gpu_report *report)
{
	LL_DELETE(log->open, report);
	hand_over(log, report);
	free(report);
}

void gpu_log_settle(struct gpu_log *log, uint64_t time_ns)
{
	struct gpu_report *report, *next;

	LL_FOREACH_SAFE(log->open, report, next) {
		if (!is_within(report->latest_ns, time_ns, log->patience_ns) ||
		    !is_within(report->event.place.time_ns, time_ns, MOST_PATIENCES * log->patience_ns))
			close_report(log, report);
	}
}

bool gpu_log_names(const struct gpu_log *log, uint32_t host_pid)
{
	struct gpu_report *report;

	LL_SEARCH_SCALAR(log->open, report, event.host_pid, host_pid);
	return report;
}

bool gpu_log_is_waiting(const struct gpu_log *log)
{
	struct gpu_report *report;

	LL_SEARCH_SCALAR(log->open, report, handed_over, false);
	return report;
}

void gpu_log_flush(struct gpu_log *log)
{
	while (log->open)
		close_report(log, log->open);
}

void gpu_log_release(struct gpu_log *log)
{
	struct gpu_report *report, *next;

	LL_FOREACH_SAFE(log->open, report, next)
		free(report);
	log->open = NULL;
	gpu_cards_release(&log->cards);
}

static bool is_off_the_bus(const struct gpu_event *event)
{
	return event->source == GPU_OFF_THE_BUS || gpu_event_is_xid(event, XID_OFF_THE_BUS);
}

/* UVM knows the process and not the card; the line that ends a start-up failure knows neither. */
static bool has_same_subject(const struct gpu_log *log, const struct gpu_event *open,
			     const struct gpu_event *part)
{
	if (open->source == GPU_UVM)
		return (part->source == GPU_UVM ||
			(gpu_event_is_xid(part, XID_MMU_FAULT) && !open->by_cpu)) &&
		       (part->host_pid ? part->host_pid == open->host_pid : part->address == open->address);
	if (part->source == GPU_OFF_THE_BUS && !part->pci[0])
		return open->source == GPU_OFF_THE_BUS;
	if (part->source == GPU_INTEL && open->source == GPU_INTEL)
		return !open->pci[0] || strcmp(open->pci, log->latest_intel) == 0;
	return part->source != GPU_UVM && strcmp(open->pci, part->pci) == 0;
}

static bool continues(const struct gpu_report *report, enum gpu_part kind, const struct gpu_event *part)
{
	const struct gpu_event *open = &report->event;

	if (open->source == GPU_UVM)
		return true;
	if (is_off_the_bus(open) && is_off_the_bus(part))
		return open->source != GPU_XID || part->source != GPU_XID;
	/* One bad access faults on page after page, and only the end of its job names the program. */
	if ((kind == GPU_PART_FIRST && part->source != GPU_INTEL) || open->source != part->source ||
	    open->xid != part->xid)
		return false;
	/* Only the line that names the channel is sure of the pid, and it comes last. */
	return part->names_channel || !open->host_pid || !part->host_pid || open->host_pid == part->host_pid;
}

static void take_owner(struct gpu_event *event, const struct gpu_event *part)
{
	if (!part->host_pid || (event->host_pid && (event->names_channel || !part->names_channel)))
		return;
	event->host_pid = part->host_pid;
	event->host_tid = part->host_tid;
	event->names_channel = part->names_channel;
	set_text(event->name, "%s", part->name);
	set_text(event->thread, "%s", part->thread);
}

static void merge_intel(struct gpu_report *report, const struct gpu_event *part)
{
	struct gpu_event *event = &report->event;

	if (part->has_address && event->has_address) {
		event->reports++;
		return;
	}
	/* These would be of a later fault. */
	if (event->reports > 1)
		return;
	if (!event->pci[0])
		set_text(event->pci, "%s", part->pci);
	if (!event->engine[0])
		set_text(event->engine, "%s", part->engine);
	if (!event->fault_type[0])
		set_text(event->fault_type, "%s", part->fault_type);
	if (!event->access_type[0])
		set_text(event->access_type, "%s", part->access_type);
	if (part->is_fragment)
		add_text(event->raw, " %s", part->raw);
	else if (part->has_address || !report->is_error)
		set_text(event->raw, "%s", part->raw);
}

static void merge(struct gpu_report *report, const struct gpu_event *part)
{
	struct gpu_event *event = &report->event;

	/* The Xid says more than whatever announced it. */
	if (part->source == GPU_XID && event->source != GPU_XID) {
		struct gpu_event earlier = *event;

		*event = *part;
		event->uvm_reason = earlier.uvm_reason;
		take_owner(event, &earlier);
		return;
	}
	event->reports += part->source == GPU_XID;
	take_owner(event, part);
	if (part->source == GPU_INTEL) {
		merge_intel(report, part);
	} else if (part->source == GPU_AMD) {
		amdgpu_merge_access(event, part);
	} else if (!event->access_type[0]) {
		set_text(event->fault_type, "%s", part->fault_type);
		set_text(event->access_type, "%s", part->access_type);
	}
	if (!event->has_address) {
		event->has_address = part->has_address;
		event->address = part->address;
	}
	if (!event->detail[0])
		set_text(event->detail, "%s", part->detail);
	if (event->source == GPU_OFF_THE_BUS && !strstr(event->raw, "fallen off"))
		add_text(event->raw, " ... %s", part->raw);
}

static struct gpu_report *open_report(struct gpu_log *log, const struct gpu_event *part)
{
	struct gpu_report *report;
	size_t count;

	LL_COUNT(log->open, report, count);
	if (count == GPU_OPEN_REPORTS_CAP)
		close_report(log, log->open);
	report = must_calloc(1, sizeof(*report));
	report->event = *part;
	LL_APPEND(log->open, report);
	return report;
}

/* amdgpu also names a process when a ring times out, and NVIDIA a card for many reasons. */
static bool shows_error(enum gpu_part kind, const struct gpu_event *part)
{
	if (part->source == GPU_INTEL)
		return kind == GPU_PART_FIRST;
	if (part->source == GPU_AMD)
		return kind == GPU_PART_FIRST || part->has_address;
	return part->source != GPU_OFF_THE_BUS || kind == GPU_PART_LAST;
}

static void finish_line(struct gpu_log *log, struct gpu_report *report, enum gpu_part kind)
{
	const struct gpu_event *event = &report->event;

	if (event->source == GPU_SXID || gpu_event_is_xid(event, XID_OFF_THE_BUS)) {
		if (kind == GPU_PART_FIRST)
			hand_over(log, report);
	} else if (event->source == GPU_XID ? !gpu_event_takes_lines(event) || event->names_channel
					    : event->source == GPU_AMD && kind == GPU_PART_LAST) {
		close_report(log, report);
	}
}

void gpu_log_add(struct gpu_log *log, enum gpu_part kind, const struct gpu_event *part)
{
	struct gpu_report *report = NULL, *open, *next;

	if (kind == GPU_PART_NAME) {
		struct gpu_card *card = gpu_cards_need(&log->cards, part->pci);

		if (card)
			set_text(card->uuid, "%.*s", UUID_SIZE - 1, part->detail);
		return;
	}
	gpu_log_settle(log, part->place.time_ns);
	if (part->source == GPU_INTEL && part->pci[0])
		set_text(log->latest_intel, "%s", part->pci);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes the second report for the first */
	LL_FOREACH_SAFE(log->open, open, next) {
		if (!has_same_subject(log, &open->event, part))
			continue;
		if (!report && continues(open, kind, part)) {
			report = open;
			continue;
		}
		/* The channel that is stopped next is the one that raised the exception. */
		if (gpu_event_is_xid(&open->event, XID_EXCEPTION) &&
		    gpu_event_is_xid(part, XID_CHANNEL_STOPPED))
			take_owner(&open->event, part);
		close_report(log, open);
	}
	/* The register's decoded lines, after its own line has said it all. */
	if (!report && part->source == GPU_AMD && part->is_fragment)
		return;
	if (report)
		merge(report, part);
	else
		report = open_report(log, part);
	report->latest_ns = part->place.time_ns;
	report->is_error |= shows_error(kind, part);
	finish_line(log, report, kind);
}

void gpu_log_read_field(struct gpu_log *log, const struct log_line *line)
{
	struct gpu_report *report;

	LL_SEARCH_SCALAR(log->open, report, event.source, GPU_INTEL);
	if (!report)
		return;

	struct gpu_event part = {.place = line->place, .reports = 1};

	if (intel_line_parse(line->message, &part))
		gpu_log_add(log, GPU_PART_MORE, &part);
}
