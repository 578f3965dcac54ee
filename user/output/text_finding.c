/* A finding as text. A death and the failure behind it are one report. */
#include <sys/wait.h>

#include "user/base/text.h"
#include "user/model/backtrace.h"
#include "user/model/calls.h"
#include "user/output/page.h"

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

static void add_origin(struct page *page, const char *label, const struct origin *origin, uint64_t now_ns)
{
	char thread[NAME_SIZE];

	if (!origin || !origin->site)
		return;
	text_clean(thread, sizeof(thread), origin->thread, sizeof(origin->thread));
	page_row(page, label, "%s earlier, by %s on thread %s (%u)   %s",
		 DURATION(subtract_capped(now_ns, origin->time_ns)), call_name(origin->call), thread,
		 origin->tid, backtrace_line(origin_stack(origin), STACK_MAX_DEPTH, false).text);
}

/* `death` is NULL for a failure on its own. */
static void add_failure(struct page *page, const struct finding *failure, const struct finding *death)
{
	const struct limit_evidence *limit = &failure->limit;
	char row[256], name[2 * NAME_SIZE];

	set_text(row, "%s %s, %s", call_name(limit->request.call), BYTES(limit->requested),
		 limit->request.call == CALL_BRK ? "refused" : errno_name(limit->request.error));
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
	add_origin(page, "Mapped", failure->mapped, failure->time_ns);
	add_origin(page, "Unmapped", failure->freed, failure->time_ns);
}

static void add_limit(struct page *page, const struct finding *limit, const struct finding *death)
{
	bool by_mappings = limit->cause == CAUSE_MAP_COUNT;

	add_usage(page, limit);
	if (death || !limit->foretold)
		page_sites(page, by_mappings ? "Made by" : "Held by", death ? &death->sites : &limit->sites,
			   by_mappings);
	if (limit->kind == KIND_MAP_FAILED)
		add_failure(page, limit, death);
	else if (!limit->sites.count && limit->stack)
		page_row(page, "Last call", "%s", backtrace_line(limit->stack, STACK_MAX_DEPTH, false).text);
}

static void add_crash(struct page *page, const struct finding *finding)
{
	static const char *const doing[] = {"at", "reading", "writing", "executing"};
	const struct crash_evidence *crash = &finding->crash;
	const struct identity *process = &finding->process;
	char row[256];

	if (finding->caused_by && finding->caused_by->kind == KIND_MAP_FAILED)
		add_limit(page, finding->caused_by, finding);
	if (!crash->signal) {
		page_row(page, "Exit", "status %d", WEXITSTATUS(crash->status));
		return;
	}
	set_text(row, "%s", signal_name(crash->signal).text);
	if (crash->has_address)
		add_text(row, " %s %s", doing[crash->access], ADDRESS(crash->address));
	if (process->tid && process->tid != process->pid)
		add_text(row, " on thread %s (%u)", process->thread, process->tid);
	page_row(page, "Crash", "%s   %s", row,
		 backtrace_line(finding->stack, STACK_MAX_DEPTH, finding->cause != CAUSE_ABORT).text);
}

static void add_oom_kill(struct page *page, const struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;

	if (oom->limit_cgroup[0])
		page_row(page, "Limit", "%s on cgroup %s", BYTES(oom->limit), oom->limit_cgroup);
	else if (oom->limit)
		page_row(page, "Limit", "%s of RAM and swap", BYTES(oom->limit));
	page_row(page, "Resident", "%s anonymous, %s files, %s shared", BYTES(oom->anon), BYTES(oom->file),
		 BYTES(oom->shmem));
	page_sites(page, "Touched", &finding->sites, false);
	if (oom->trigger.host_pid != finding->process.host_pid)
		page_row(page, "Trigger", "%s asked for the memory that was not there", LABEL(&oom->trigger));
}

void text_finding(const struct output *output, const struct finding *finding)
{
	static const char *const colours[] = {NULL, COLOUR_YELLOW, COLOUR_RED};
	const struct words *words = &finding->words;
	struct page page = {.output = output};
	bool doubtful =
		!finding->certain && finding->cause != CAUSE_UNKNOWN && !strstr(words->headline, "likely");

	if (finding->severity == SEVERITY_NOTICE && !output->verbose)
		return;
	page_headline(&page, finding->time_ns, colours[finding->severity], "%.*s%s%s",
		      (int)strlen(words->summary) - 1, words->summary, doubtful ? " (likely)" : "",
		      finding->severity == SEVERITY_NOTICE ? " (notice)" : "");
	switch (finding->kind) {
	case KIND_MAP_FAILED:
	case KIND_NEAR_LIMIT:
		add_limit(&page, finding, NULL);
		break;
	case KIND_CRASH:
		add_crash(&page, finding);
		break;
	case KIND_OOM_KILL:
		add_oom_kill(&page, finding);
		break;
	case KIND_GPU_FAULT:
	case KIND_GPU_ERROR:
		page_prose(&page, "Driver", finding->gpu.event.raw);
		break;
	case KIND_COUNT:
		break;
	}
	if (!finding->foretold) {
		page_prose(&page, "Reading", words->reading);
		page_prose(&page, "Missing", words->missing);
		page_prose(&page, "Next", words->advice);
	}
	page_write(&page);
}
