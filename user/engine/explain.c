/*
 * Findings wait in a queue, in the order of their first lines. That lets a repeat be counted into its
 * finding, and a report that took long be told before what interrupted it.
 */
#include "user/engine/explain.h"

#include "user/diagnose/crash/crash.h"
#include "user/diagnose/gpu/episodes.h"
#include "user/diagnose/gpu/gpu.h"
#include "user/diagnose/logged/logged.h"
#include "user/diagnose/pressure/pressure.h"
#include "user/klog/daemons/daemon_log.h"
#include "user/klog/parse/crash_log.h"
#include "user/klog/parse/gpu_log.h"
#include "user/klog/parse/log_marker.h"
#include "user/klog/parse/oom_log.h"
#include "user/klog/parse/refusal_log.h"
#include "user/klog/saved/saved_log.h"
#include "user/words/words.h"

#define QUEUE_CAP 512
#define HOSTS_CAP 512

/* Syslog's clock ticks once a second. */
#define LINE_PATIENCE (2 * SECOND)

/* Refusals that are alike fold until they pause for this long. */
#define REFUSALS_PAUSE (60 * SECOND)

/* A GPU's line that syslog has folded is read again for each repeat, up to this many times. */
#define REPEATS_CAP 10000

/* Of one kind, process and GPU, text shows this many in full. */
#define FULL_REPORTS 3

/* What one machine's lines have begun. */
struct host {
	char name[HOST_SIZE];
	struct explainer *explainer;
	struct gpu_log gpu_log;
	struct oom_log oom_log;
	struct crash_log crash_log;
	struct refusal_log refusal_log;
	struct daemon_log daemon_log;
	struct fold *episodes; /* the queue owns them, like the next */
	struct fold *refusals; /* the latest first */
	UT_hash_handle hh;
};

struct queued {
	struct fold *fold;
	struct fold **list; /* a host's, if the fold is in one */
	struct queued *prev, *next;
};

struct explainer {
	const struct outputs *outputs;
	explain_progress *progress;
	void *context;
	struct saved_log log;
	struct host *hosts; /* the least recently heard of first */
	struct queued *queue;
	size_t queued;
	struct log_tally tally;
	char **names;
};

/* A log's findings hold their cgroup themselves, so it can be pointed at only once they have stopped moving.
 */
static void place_in_cgroup(struct finding *finding)
{
	const char *cgroup = finding->kind == KIND_OOM_KILL	? finding->oom.extras.cgroup
			     : finding->kind == KIND_KILLED	? finding->killed.logged.cgroup
			     : finding->kind == KIND_MAP_FAILED ? finding->limit.cgroup
								: "";

	finding->process.cgroup = cgroup[0] ? cgroup : NULL;
	finding->workload = workload_of(finding->process.cgroup);
	if (finding->kind == KIND_KILLED && !cgroup[0])
		set_text(finding->workload.unit, "%s", finding->killed.logged.unit);
}

static void tell(struct explainer *explainer, struct finding *finding)
{
	finding_assign_id(finding);
	place_in_cgroup(finding);
	finding_settle(finding);
	describe(finding);

	struct delivery delivery = {.foretold = tally_add(&explainer->tally, finding) > FULL_REPORTS};

	for_each_output(output, explainer->outputs, finding)
		output->finding(output, finding, &delivery);
}

static void tell_oldest(struct explainer *explainer)
{
	struct queued *oldest = explainer->queue;
	struct fold *follower;

	if (explainer->progress)
		explainer->progress(0, explainer->context);
	DL_DELETE(explainer->queue, oldest);
	explainer->queued--;
	if (oldest->list)
		LL_DELETE(*oldest->list, oldest->fold);
	tell(explainer, &oldest->fold->finding);
	LL_FOREACH(oldest->fold->followers, follower)
		tell(explainer, &follower->finding);
	fold_free(oldest->fold);
	free(oldest);
}

static bool comes_after(const struct explainer *explainer, const struct log_place *a,
			const struct log_place *b)
{
	return a->file == b->file && (explainer->log.order.backwards ? a->line < b->line : a->line > b->line);
}

static void enqueue(struct explainer *explainer, struct fold *fold, struct fold **list)
{
	struct queued *entry = must_calloc(1, sizeof(*entry)),
		      *before = explainer->queue ? explainer->queue->prev : NULL;

	*entry = (struct queued){.fold = fold, .list = list};
	while (before && comes_after(explainer, &before->fold->finding.place, &fold->finding.place))
		before = before == explainer->queue ? NULL : before->prev;
	DL_APPEND_ELEM(explainer->queue, before, entry);
	if (++explainer->queued > QUEUE_CAP)
		tell_oldest(explainer);
}

static void on_gpu_event(const struct gpu_event *event, void *context)
{
	struct host *host = context;
	struct finding finding = {0};

	diagnose_gpu_event(event, &finding);
	finding.process.pid = event->host_pid;
	finding.process.tid = event->host_tid;

	struct gpu_placement placed = gpu_episodes_add(&host->episodes, &host->gpu_log.cards, &finding);

	if (placed.is_new && !placed.cause)
		enqueue(host->explainer, placed.fold, &host->episodes);
}

static void fold_refusal(struct host *host, const struct finding *finding)
{
	struct fold *fold;

	LL_FOREACH(host->refusals, fold) {
		if (!is_within(fold->latest_ns, finding->time_ns, REFUSALS_PAUSE) ||
		    !is_same_refusal(&fold->finding, finding))
			continue;
		fold->finding.count += finding->count;
		fold->latest_ns = finding->time_ns;
		return;
	}
	fold = fold_new(finding);
	LL_PREPEND(host->refusals, fold);
	enqueue(host->explainer, fold, &host->refusals);
}

static void on_oom_report(const struct oom_report *report, void *context)
{
	struct host *host = context;
	struct finding finding;

	diagnose_logged_oom_kill(report, &finding);
	/* With nobody to kill, a page fault is refused and tried again without end. */
	if (report->extras.nobody_killable && !report->extras.panicked)
		fold_refusal(host, &finding);
	else
		enqueue(host->explainer, fold_new(&finding), NULL);
}

static void on_refusal(const struct refusal_line *line, void *context)
{
	struct finding finding;

	diagnose_logged_refusal(line, &finding);
	fold_refusal(context, &finding);
}

static void on_daemon_kill(const struct daemon_kill *kill, void *context)
{
	struct host *host = context;
	struct finding finding;

	diagnose_daemon_kill(kill, &finding);
	enqueue(host->explainer, fold_new(&finding), NULL);
}

/* Returns false if its thread had not just been refused memory. */
static bool follow_refusal(struct host *host, struct fold *crash)
{
	struct fold *refusal;

	refusal_log_flush(&host->refusal_log);
	LL_FOREACH(host->refusals, refusal) {
		if (!is_within(refusal->latest_ns, crash->finding.time_ns, LINE_PATIENCE) ||
		    !refusal_explains(&refusal->finding, &crash->finding))
			continue;
		crash->finding.caused_by = &refusal->finding;
		crash->finding.certain = false;
		crash->finding.crash.since_failure_ns =
			subtract_capped(crash->finding.time_ns, refusal->latest_ns);
		LL_APPEND(refusal->followers, crash);
		return true;
	}
	return false;
}

/* The line has a thread's id and an Xid a process's, so only a main thread can be matched. */
static void on_crash(const struct crash_line *line, void *context)
{
	struct host *host = context;
	struct finding finding;

	diagnose_logged_crash(line, &finding);
	if (gpu_log_names(&host->gpu_log, line->tid))
		gpu_log_flush(&host->gpu_log);

	struct fold *fold = fold_new(&finding);
	struct fold *error = gpu_episode_behind(host->episodes, &host->gpu_log.cards,
						&(struct gpu_user){.host_pid = line->tid}, finding.time_ns);

	if (!error || !line->tid || finding.cause == CAUSE_HARDWARE_ERROR ||
	    finding.cause == CAUSE_VSYSCALL) {
		if (!follow_refusal(host, fold))
			enqueue(host->explainer, fold, NULL);
		return;
	}
	fold->finding.caused_by = &error->finding;
	fold->finding.certain = false;
	fold->finding.process.pid = fold->finding.process.host_pid = line->tid;
	set_text(fold->finding.process.comm, "%s", line->thread);
	fold->finding.crash.since_failure_ns = subtract_capped(finding.time_ns, error->latest_ns);
	LL_APPEND(error->followers, fold);
}

static void flush_host(struct host *host)
{
	crash_log_flush(&host->crash_log);
	gpu_log_flush(&host->gpu_log);
	oom_log_flush(&host->oom_log);
	refusal_log_flush(&host->refusal_log);
	daemon_log_flush(&host->daemon_log);
}

static void remove_host(struct explainer *explainer, struct host *host)
{
	struct queued *entry;

	DL_FOREACH(explainer->queue, entry)
		entry->list =
			entry->list == &host->episodes || entry->list == &host->refusals ? NULL : entry->list;
	HASH_DEL(explainer->hosts, host);
	gpu_log_release(&host->gpu_log);
	oom_log_release(&host->oom_log);
	crash_log_release(&host->crash_log);
	refusal_log_release(&host->refusal_log);
	daemon_log_release(&host->daemon_log);
	free(host);
}

static struct host *need_host(struct explainer *explainer, struct host *host, const char *name)
{
	if (host && !host->hh.next)
		return host;
	if (host) {
		HASH_DEL(explainer->hosts, host);
	} else {
		if (HASH_COUNT(explainer->hosts) == HOSTS_CAP) {
			flush_host(explainer->hosts);
			remove_host(explainer, explainer->hosts);
		}
		host = must_calloc(1, sizeof(*host));
		*host = (struct host){
			.explainer = explainer,
			.gpu_log = {on_gpu_event, host, .patience_ns = LINE_PATIENCE},
			.oom_log = {.handle = on_oom_report, .context = host},
			.crash_log = {on_crash, host, .patience_ns = LINE_PATIENCE},
			.refusal_log = {on_refusal, host, .patience_ns = LINE_PATIENCE},
			.daemon_log = {.handle = on_daemon_kill, .context = host},
		};
		set_text(host->name, "%s", name);
	}
	HASH_ADD_STR(explainer->hosts, name, host);
	return host;
}

static void read_gpu_line(struct host *host, const struct log_line *line)
{
	struct gpu_event part;
	enum gpu_part kind = gpu_line_parse(line, &part);

	/* An error is not the cause of a crash that came before it. */
	if (kind)
		crash_log_flush(&host->crash_log);
	for (size_t i = 0; kind && i < smaller(line->place.repeats ?: 1, REPEATS_CAP); i++)
		gpu_log_add(&host->gpu_log, kind, &part);
}

/* A line without a marker can belong to any report that is open. */
static void on_line(const struct log_line *line, void *context)
{
	struct explainer *explainer = context;
	enum log_subject subject = log_marker_of(line).subject;
	bool of_daemon = (!subject || subject == LOG_DAEMON) && daemon_log_wants(line);
	struct host *host;

	HASH_FIND_STR(explainer->hosts, line->place.host, host);
	if (!of_daemon && (subject == LOG_DAEMON || (!subject && !host && line->message[0] != '[')))
		return;
	host = need_host(explainer, host, line->place.host);
	if (of_daemon) {
		daemon_log_read(&host->daemon_log, line);
		return;
	}
	if (!subject || subject == LOG_CRASH || subject == LOG_DEATH)
		crash_log_read(&host->crash_log, line);
	if (!subject || subject == LOG_REFUSAL)
		refusal_log_read(&host->refusal_log, line);
	if (!subject || subject == LOG_OOM)
		oom_log_read(&host->oom_log, line);
	else
		read_gpu_line(host, line);
	if (!subject)
		gpu_log_read_field(&host->gpu_log, line);
}

static void flush_hosts(struct explainer *explainer)
{
	for (struct host *host = explainer->hosts; host; host = host->hh.next)
		flush_host(host);
}

static void tell_all(struct explainer *explainer)
{
	flush_hosts(explainer);
	while (explainer->queue)
		tell_oldest(explainer);
	for_each_output(output, explainer->outputs, sink)
		sink_flush(output->sink);
}

static bool has_broken_output(const struct explainer *explainer)
{
	for_each_output(output, explainer->outputs, sink)
		if (output->sink->error)
			return true;
	return false;
}

struct explainer *explainer_new(const struct outputs *outputs, explain_progress *progress, void *context)
{
	struct explainer *explainer = must_calloc(1, sizeof(*explainer));

	explainer->outputs = outputs;
	explainer->progress = progress;
	explainer->context = context;
	saved_log_init(&explainer->log, on_line, explainer);
	return explainer;
}

bool explainer_read(struct explainer *explainer, int fd, const char *name)
{
	const struct byte_stream *stream = &explainer->log.file.stream;
	size_t index = explainer->tally.files++;

	explainer->names = must_grow(explainer->names, index, sizeof(char *));
	name = explainer->names[index] = text_clean_copy(name);
	saved_log_begin_file(&explainer->log, fd, name);
	for (enum text_state state = TEXT_LINES; state != TEXT_END && !has_broken_output(explainer);) {
		state = saved_log_read(&explainer->log);
		/* As under dmesg -w, where the next line may be hours away. */
		if (state == TEXT_IDLE)
			tell_all(explainer);
		else if (explainer->progress)
			explainer->progress(state == TEXT_END ? 0 : stream->bytes_read, explainer->context);
	}
	flush_hosts(explainer);
	return !stream->failed;
}

void explainer_finish(struct explainer *explainer)
{
	struct log_tally *tally = &explainer->tally;

	tell_all(explainer);
	tally->lines = explainer->log.lines;
	tally->long_lines = explainer->log.long_lines;
	tally->quoted_events = explainer->log.quoted_events;
	tally_sort(tally);
	for_each_output(output, explainer->outputs, tally)
		output->tally(output, tally);
	for_each_output(output, explainer->outputs, sink)
		sink_flush(output->sink);
}

void explainer_free(struct explainer **freed)
{
	struct explainer *explainer = *freed;
	struct queued *entry, *next;
	struct host *host, *next_host;

	if (!explainer)
		return;
	HASH_ITER(hh, explainer->hosts, host, next_host)
		remove_host(explainer, host);
	DL_FOREACH_SAFE(explainer->queue, entry, next) {
		fold_free(entry->fold);
		free(entry);
	}
	for (size_t i = 0; i < explainer->tally.files; i++)
		free(explainer->names[i]);
	free(explainer->names);
	tally_release(&explainer->tally);
	saved_log_release(&explainer->log);
	free(explainer);
	*freed = NULL;
}
