/* A finding as text. A death and the failure behind it are one report. */
#include <sys/wait.h>
#include <syslog.h>

#include "user/base/text.h"
#include "user/model/space/calls.h"
#include "user/model/stack/backtrace.h"
#include "user/output/text/page.h"

static void add_usage(struct page *page, const struct finding *finding)
{
	const struct limit_evidence *limit = &finding->limit;
	char row[256];

	if (!limit->has_amounts || finding->cause == CAUSE_OVERSIZE)
		return;
	if (finding->cause == CAUSE_OVERCOMMIT && !limit->used) {
		page_row(page, "Limit", "%s of RAM and swap", BYTES(limit->limit));
		return;
	}
	if (finding->cause == CAUSE_MAP_COUNT)
		set_text(row, "%s of %s mappings", COUNT(limit->used), COUNT(limit->limit));
	else
		set_text(row, "%s of %s", BYTES(limit->used), BYTES(limit->limit));
	if (finding->cause == CAUSE_OVERCOMMIT || finding->cause == CAUSE_HUGETLB)
		add_text(row, " on the whole machine");
	else
		add_text(row, ", %s resident", BYTES(limit->usage.resident));
	if (limit->has_gap)
		add_text(row, "; largest free gap %s", BYTES(limit->largest_gap));
	if (finding->cause == CAUSE_FRAGMENTATION)
		add_text(row, ", %s free in all", BYTES(subtract_capped(limit->limit, limit->used)));
	page_row(page, "Used", "%s", row);
}

/* `death` is NULL for a failure on its own. */
static void add_failure(struct page *page, const struct finding *failure, const struct finding *death)
{
	const struct limit_evidence *limit = &failure->limit;
	char row[256], name[2 * NAME_SIZE];

	set_text(row, "%s", call_name(limit->request.call));
	if (limit->requested || failure->cause != CAUSE_GPU_MEMORY)
		add_text(row, " %s", BYTES(limit->requested));
	add_text(row, ", %s",
		 failure->cause == CAUSE_GPU_MEMORY ? "NV_ERR_NO_MEMORY"
		 : limit->request.call == CALL_BRK  ? "refused"
						    : errno_name(limit->request.error));
	if (failure->count > 1)
		add_text(row, ", %s times", COUNT(failure->count));
	if (death)
		add_text(row, ", %s%s before the %s", failure->count > 1 ? "the last " : "",
			 DURATION(death->crash.since_failure_ns),
			 death->cause == CAUSE_GAVE_UP ? "exit" : "crash");
	page_row(page, "Failed", "%s", row);
	if (failure->stack)
		page_row(page, "", "in %s", backtrace_line(failure->stack, STACK_MAX_DEPTH, false).text);
	if (failure->cause == CAUSE_HEAP_BLOCKED) {
		text_clean(name, sizeof(name), limit->neighbour.name, sizeof(limit->neighbour.name));
		page_row(page, "Blocker", "%s of %s at %s",
			 BYTES(limit->neighbour.end - limit->neighbour.start),
			 name[0] ? name : "anonymous memory", ADDRESS(limit->neighbour.start));
	}
	page_origin(page, "Mapped", failure->mapped, failure->time_ns);
	page_origin(page, "Unmapped", failure->freed, failure->time_ns);
}

static void add_limit(struct page *page, const struct finding *limit, const struct finding *death)
{
	bool by_mappings = limit->cause == CAUSE_MAP_COUNT;

	add_usage(page, limit);
	/* When one request dwarfs what is held, the holders are beside the point. */
	if ((death || !limit->foretold) && (by_mappings || limit->cause == CAUSE_GPU_MEMORY ||
					    limit->limit.requested / 4 <= limit->limit.used))
		page_sites(page, by_mappings ? "Made by" : "Held by", death ? &death->sites : &limit->sites,
			   by_mappings);
	if (limit->kind == KIND_MAP_FAILED)
		add_failure(page, limit, death);
	else if (!limit->sites.count && limit->stack)
		page_row(page, "Last call", "%s", backtrace_line(limit->stack, STACK_MAX_DEPTH, false).text);
}

static void add_mapping(struct page *page, const struct finding *finding)
{
	const struct wire_area *area = &finding->crash.area;
	bool holds_address =
		area->start == finding->crash.around.at.start && finding->cause != CAUSE_USE_AFTER_UNMAP;
	char name[2 * NAME_SIZE];

	text_clean(name, sizeof(name), area->name, sizeof(area->name));
	page_row(page, "Range", "%s at %s, %s, %s", BYTES(area->end - area->start), ADDRESS(area->start),
		 permissions(area->vm_flags).text,
		 holds_address && finding->crash.file[0] ? finding->crash.file
		 : name[0]				 ? name
							 : "anonymous");
}

static void add_crash(struct page *page, const struct finding *finding)
{
	static const char *const doing[] = {"at", "reading", "writing", "executing"};
	const struct crash_evidence *crash = &finding->crash;
	const struct identity *process = &finding->process;
	char row[768];

	if (finding->caused_by && finding->caused_by->kind == KIND_MAP_FAILED)
		add_limit(page, finding->caused_by, finding);
	else if (finding->caused_by)
		page_row(page, "GPU", "%s earlier: %s", DURATION(crash->since_failure_ns),
			 finding->caused_by->words.summary);
	if (!crash->signal) {
		page_row(page, "Exit", "status %d", WEXITSTATUS(crash->status));
		return;
	}
	set_text(row, "%s", signal_name(crash->signal).text);
	if (crash->has_address)
		add_text(row, " %s %s", doing[crash->access], ADDRESS(crash->address));
	if (process->pid && process->tid && process->tid != process->pid)
		add_text(row, " on thread %s (%u)", process->thread, process->tid);
	if (crash->area.end)
		add_mapping(page, finding);
	page_origin(page, "Mapped", finding->mapped, finding->time_ns);
	page_origin(page, "Protected", finding->protected_by, finding->time_ns);
	page_origin(page, "Released", finding->freed, finding->time_ns);
	page_origin(page, "Remapped", finding->remapped, finding->time_ns);
	if (finding->stack || !finding_is_from_log(finding))
		add_text(row, "   %s",
			 backtrace_line(finding->stack, STACK_MAX_DEPTH, finding->cause != CAUSE_ABORT).text);
	if (crash->logged.has_mapping_offset)
		add_text(row, ", %s into its code", ADDRESS(crash->logged.mapping_offset));
	page_row(page, "Crash", "%s", row);
	page_prose(page, "Fault", finding->words.access);
}

static void add_headline(struct page *page, const struct finding *finding)
{
	static const char *const colours[] = {NULL, COLOUR_YELLOW, COLOUR_RED};
	const struct words *words = &finding->words;
	const struct log_place *place = &finding->place;
	bool doubtful = !finding->certain && finding->cause != CAUSE_UNKNOWN &&
			finding->kind != KIND_GPU_ERROR && !strstr(words->headline, "likely");
	char when[sizeof(place->stamp) + sizeof(place->host)];

	if (!finding_is_from_log(finding))
		set_text(when, "%s", clock_figure(finding->time_ns).text);
	else
		set_text(when, "%s",
			 place->stamp[0] || !place->wall_ns ? place->stamp
							    : date_figure(place->wall_ns).text);
	if (place->host[0])
		add_text(when, "%s%s", when[0] ? " " : "", place->host);
	page_headline(page, when, colours[finding->severity], "%.*s%s%s", (int)strlen(words->summary) - 1,
		      words->summary, doubtful ? " (likely)" : "",
		      finding->severity == SEVERITY_NOTICE ? " (notice)" : "");
}

static void add_workload(struct page *page, const struct workload *workload)
{
	char label[WORKLOAD_LABEL_SIZE], row[2 * WORKLOAD_LABEL_SIZE];

	workload_label(workload, label);
	set_text(row, "%s", label);
	if (workload->container_id[0] && !starts_with(workload->container_id, label))
		add_text(row, " (%.12s)", workload->container_id);
	if (workload->pod_uid[0] && !workload->names.pod[0])
		add_text(row, " of pod %s", workload->pod_uid);
	if (workload_is_container(workload))
		page_row(page, "Container", "%s", row);
	else if (workload_is_worth_naming(workload))
		page_row(page, "Unit", "%s", workload->unit);
}

void page_finding(struct page *page, const struct finding *finding)
{
	const struct words *words = &finding->words;
	bool from_log = finding_is_from_log(finding);
	bool follows = finding->cause == CAUSE_FOLLOW_ON && finding->caused_by;

	add_headline(page, finding);
	if (from_log && (finding->foretold || follows) && !page->output->verbose)
		return;
	add_workload(page, &finding->workload);
	switch (finding->kind) {
	case KIND_MAP_FAILED:
	case KIND_NEAR_LIMIT:
		if (finding->cause == CAUSE_CGROUP_MEMORY)
			page_filling_cgroup(page, finding);
		else
			add_limit(page, finding, NULL);
		break;
	case KIND_CRASH:
		add_crash(page, finding);
		break;
	case KIND_OOM_KILL:
		page_oom_kill(page, finding);
		break;
	case KIND_KILLED:
		page_killed(page, finding);
		break;
	case KIND_THRASHING:
		page_thrashing(page, finding);
		break;
	case KIND_GPU_FAULT:
	case KIND_GPU_ERROR:
		page_gpu(page, finding);
		break;
	case KIND_COUNT:
		break;
	}
	if (!finding->foretold || from_log) {
		page_prose(page, "Reading", words->reading);
		page_prose(page, "Missing", words->missing);
		page_prose(page, "Next", words->advice);
	}
	if (from_log) {
		page_row(page, "Catch it", "%s", words->command);
		page_row(page, "", "would show %s", words->command_gain);
		page_row(page, "Log", "%s, line %s", finding->place.file, COUNT(finding->place.line));
	}
}

void text_finding(const struct output *output, const struct finding *finding)
{
	static const int priorities[] = {LOG_NOTICE, LOG_WARNING, LOG_ERR};
	struct page page = {.output = output, .priority = priorities[finding->severity]};

	if (finding_is_quiet(finding) && !output->verbose)
		return;
	page_finding(&page, finding);
	page_write(&page);
}
