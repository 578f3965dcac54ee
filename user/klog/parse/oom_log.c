#include "user/klog/parse/oom_log.h"

#include <linux/oom.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/log_marker.h"
#include "user/klog/parse/oom_draft.h"

/* A machine that is out of memory logs slowly. Once the victim is named, the rest comes at once. */
#define REPORT_PATIENCE (120 * SECOND)
#define GROUP_PATIENCE (5 * SECOND)

/* Before 4.6 a victim that was slow to die could be chosen again. */
#define SAME_VICTIM (10 * SECOND)

const struct oom_report *oom_log_open_report(struct oom_log *log)
{
	if (!log->draft)
		return NULL;
	oom_finish(log->draft);
	return &log->draft->finished;
}

static void hand_over(struct oom_log *log)
{
	const struct oom_report *report = oom_log_open_report(log);

	/* Figures alone are no report: the kernel prints Mem-Info for other reasons too. */
	if (report && !log->draft->repeats_victim &&
	    (report->victim.pid || report->trigger.comm[0] || report->has_constraint ||
	     report->extras.panicked || report->extras.nobody_killable))
		log->handle(report, log->context);
}

void oom_log_release(struct oom_log *log)
{
	free(log->draft);
	log->draft = NULL;
}

void oom_log_flush(struct oom_log *log)
{
	hand_over(log);
	oom_log_release(log);
}

static struct oom_report *reach(struct oom_log *log, enum oom_stage stage, const struct log_line *line)
{
	if (log->draft && (stage < log->draft->stage || (stage == log->draft->stage && stage != OOM_FIGURES)))
		oom_log_flush(log);
	if (!log->draft) {
		log->draft = must_calloc(1, sizeof(*log->draft));
		log->draft->report.place = line->place;
	}
	log->draft->stage = stage;
	log->draft->latest_ns = line->place.time_ns;
	return &log->draft->report;
}

static void set_victim(struct identity *victim, uint64_t pid, const char *name, size_t length)
{
	*victim = (struct identity){.pid = pid, .host_pid = pid};
	text_clean(victim->comm, NAME_SIZE, name, length);
}

static void copy_between(char out[PATH_SIZE], const char *start, const char *end)
{
	if (start && end && start < end)
		text_clean(out, PATH_SIZE, start, end - start);
}

static void set_constraint(struct oom_report *report, enum oom_scope constraint, bool stated)
{
	if (report->constraint_stated)
		return;
	report->has_constraint = true;
	report->constraint_stated = stated;
	report->constraint = constraint;
}

/* From 5.0: "constraint=CONSTRAINT_MEMCG,nodemask=...,oom_memcg=/a,task_memcg=/a/b,task=NAME,pid=1,uid=0" */
static void read_summary(struct oom_report *report, const char *text)
{
	static const char *const names[] = {[OOM_GLOBAL] = "NONE,",
					    [OOM_CPUSET] = "CPUSET,",
					    [OOM_MEMPOLICY] = "MEMORY_POLICY,",
					    [OOM_CGROUP] = "MEMCG,"};
	const char *own = strstr(text, ",task_memcg="), *task = strstr(own ?: text, ",task="),
		   *pid_at = text_last(text, ",pid=");
	uint64_t pid;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (starts_with(text, names[i]))
			set_constraint(report, i, true);
	copy_between(report->limit_cgroup, text_after(text, ",oom_memcg="), own);
	copy_between(report->extras.cgroup, text_after(own, "="), task);
	if (task && pid_at > task && strstr(pid_at, ",uid") && decimal_after(pid_at, "=", &pid) &&
	    pid <= INT32_MAX)
		set_victim(&report->victim, pid, text_after(task, "="), pid_at - text_after(task, "="));
}

/* "1312 (java) ...", or Red Hat's "1312, UID 498, (java) ...". A name can hold parentheses. */
static bool parse_victim(const char *cursor, struct identity *victim)
{
	uint64_t pid;

	if (!scan_decimal(&cursor, &pid) || !pid || pid > INT32_MAX ||
	    (!starts_with(cursor, " (") && !starts_with(cursor, ", UID")))
		return false;

	const char *name = text_after(cursor, "(");
	const char *end = text_last(name, ") total-vm") ?: text_last(name, ") score") ?: text_last(name, ")");

	set_victim(victim, pid, name ?: "", end ? end - name : 0);
	return true;
}

static bool size_after(const char *text, const char *marker, uint64_t *bytes)
{
	const char *cursor = text_after(text, marker);
	uint64_t size;

	if (!scan_decimal(&cursor, &size) || !scan_literal(&cursor, "kB") || size > UINT64_MAX / KIB)
		return false;
	*bytes = size * KIB;
	return true;
}

static int score_adj_in(const char *text)
{
	const char *cursor = text_after(text, "oom_score_adj:");
	int sign = scan_literal(&cursor, "-") ? -1 : 1;
	uint64_t size;

	return scan_decimal(&cursor, &size) && size <= OOM_SCORE_ADJ_MAX ? sign * (int)size : 0;
}

static void read_wording(struct oom_report *report, const char *message)
{
	if (starts_with(message, "Memory cgroup out of memory"))
		set_constraint(report, OOM_CGROUP, true);
	else if (starts_with(message, "Out of memory"))
		set_constraint(report, OOM_GLOBAL, false);
	report->extras.by_allocating_task |= starts_with(message, "Out of memory (oom_kill_allocating_task)");
}

/*
 * The rate limit holds back all of a report but its last lines, so these can follow the start of another.
 * Every kernel words them differently for a cgroup, except for the bare "Killed process" before 5.1.
 */
static void end_if_of_other_kind(struct oom_log *log, const char *message)
{
	const struct oom_draft *draft = log->draft;

	if (!draft)
		return;
	if (oom_is_of_cgroup(draft) ? starts_with(message, "Out of memory")
				    : (draft->report.has_constraint || draft->pages[PAGES_RAM]) &&
					      starts_with(message, "Memory cgroup out of memory"))
		oom_log_flush(log);
}

/* A summary names its victim for good, though the kill can name another of its threads. */
static bool summary_names_another(const struct oom_draft *draft, const struct identity *victim,
				  uint64_t time_ns)
{
	const struct identity *named = &draft->report.victim;

	return draft->stage == OOM_SUMMARY && named->pid && named->pid != victim->pid &&
	       (strcmp(named->comm, victim->comm) != 0 ||
		!is_within(draft->latest_ns, time_ns, GROUP_PATIENCE));
}

/* memory.oom.group goes on to kill the rest, and the first victim once more. */
static struct oom_report *next_of_group(struct oom_log *log, const struct log_line *line)
{
	struct oom_draft *draft = log->draft;

	hand_over(log);
	draft->report.bystander = !line->place.order_unknown;
	draft->report.extras.already_exiting = false;
	draft->report.place = line->place;
	draft->repeats_victim = false;
	draft->latest_ns = line->place.time_ns;
	set_text(draft->report.extras.cgroup, "%s", draft->group);
	return &draft->report;
}

static void read_kill(struct oom_log *log, const struct log_line *line, const char *message)
{
	const char *text = text_after(message, "Killed process "), *sizes = text_last(message, "total-vm:");
	struct identity victim;
	struct oom_report *report;

	if (!parse_victim(text, &victim))
		return;
	end_if_of_other_kind(log, message);

	struct oom_draft *draft = log->draft;
	uint32_t pid = victim.pid;
	bool after_kill = draft && draft->stage == OOM_KILLED;

	if (after_kill && (pid == draft->first_victim || pid == draft->report.victim.pid))
		return;
	if (draft && summary_names_another(draft, &victim, line->place.time_ns))
		oom_log_flush(log);
	report = after_kill && draft->report.whole_group ? next_of_group(log, line)
							 : reach(log, OOM_KILLED, line);
	draft = log->draft;
	draft->first_victim = draft->first_victim ?: pid;
	draft->repeats_victim = pid == log->last_victim && line->place.stamp[0] &&
				line->place.time_ns > log->last_kill_ns &&
				line->place.time_ns - log->last_kill_ns < SAME_VICTIM;
	log->last_victim = pid;
	log->last_kill_ns = line->place.time_ns;
	report->victim = victim;
	report->killed = true;
	report->anon = report->file = report->shmem = report->extras.virtual = report->extras.page_tables = 0;
	read_wording(report, message);
	(void)size_after(sizes, "total-vm:", &report->extras.virtual);
	report->extras.has_sizes = size_after(sizes, "anon-rss:", &report->anon);
	(void)size_after(sizes, "file-rss:", &report->file);
	(void)size_after(sizes, "shmem-rss:", &report->shmem);
	(void)size_after(sizes, "pgtables:", &report->extras.page_tables);
	report->extras.victim_score_adj = score_adj_in(sizes);
}

static void read_group(struct oom_log *log, const struct log_line *line, const char *path)
{
	const char *end = strstr(path, " are going to be killed");

	if (!end)
		return;
	if (!log->draft || log->draft->stage != OOM_KILLED) {
		(void)reach(log, OOM_KILLED, line);
		log->draft->repeats_victim = !log->draft->report.victim.pid;
	}
	log->draft->report.whole_group = true;
	copy_between(log->draft->group, path, end);
	if (!log->draft->report.extras.cgroup[0])
		set_text(log->draft->report.extras.cgroup, "%s", log->draft->group);
}

static void read_invocation(struct oom_log *log, const struct log_line *line, const char *marker)
{
	struct oom_report *report = reach(log, OOM_INVOKED, line);
	const char *mask = text_after(marker, " nodemask="), *end = mask ? strstr(mask, ", ") : NULL;

	log_name_before(line, marker, report->trigger.comm);
	set_text(report->trigger.thread, "%s", report->trigger.comm);
	report->extras.by_request = strstr(marker, " order=-1");
	if (end && strspn(mask, DIGITS) && (size_t)(end - mask) < sizeof(log->draft->nodemask))
		set_text(log->draft->nodemask, "%.*s", (int)(end - mask), mask);
}

/* "System OOM encountered, victim process: java, pid: 1234". An old kubelet names no victim. */
static void read_kubelet(struct oom_log *log, const struct log_line *line, const char *text)
{
	const char *end = text_last(text, ", pid: ");
	uint64_t pid = 0;

	if (*text && (!scan_literal(&text, ", victim process: ") || end < text ||
		      !decimal_after(end, ":", &pid) || pid > INT32_MAX || pid == log->last_victim))
		return;
	/* With no victim it adds nothing to a kill that is known. */
	if (!pid && log->draft && log->draft->report.victim.pid)
		return;
	oom_log_flush(log);

	struct oom_report *report = reach(log, OOM_KILLED, line);

	if (pid)
		set_victim(&report->victim, pid, text, end - text);
	set_constraint(report, OOM_GLOBAL, false);
	report->killed = true;
	log->last_victim = pid;
}

/* "Kill process 10 (a) score 9 or sacrifice child", or "OOM victim 10 (a) is already exiting". */
static void read_choice(struct oom_log *log, const struct log_line *line, const char *text)
{
	const char *exiting = text_after(text, ": OOM victim ");
	struct identity victim;
	struct oom_report *report;

	if (!parse_victim(exiting ?: text_after(text, ": Kill process "), &victim))
		return;
	end_if_of_other_kind(log, text);
	/* A member of a group that has died meanwhile is no new victim. */
	if (exiting && log->draft && log->draft->report.whole_group)
		return;
	report = reach(log, exiting ? OOM_KILLED : OOM_CHOSEN, line);
	report->victim = victim;
	report->extras.already_exiting = exiting;
	read_wording(report, text);
}

/* These two are worded alike for a cgroup and for the machine. */
static void read_dead_end(struct oom_log *log, const struct log_line *line, const char *text)
{
	struct oom_report *report = reach(log, OOM_CHOSEN, line);

	report->extras.nobody_killable = starts_with(text, "Out of memory and no killable");
	report->extras.panicked = !report->extras.nobody_killable || strstr(line->message, "Kernel panic");
	if (strstr(text, "system-wide") && !oom_is_of_cgroup(log->draft))
		set_constraint(report, OOM_GLOBAL, true);
}

/* Each of these lines comes once in a report, so a second one is the next report's. */
static struct oom_report *reach_figures(struct oom_log *log, const struct log_line *line, bool seen)
{
	if (seen)
		oom_log_flush(log);
	return reach(log, OOM_FIGURES, line);
}

static void read_marked(struct oom_log *log, const struct log_line *line, const char *text)
{
	const char *limit = strstr(text, " killed as a result of limit of ");
	bool has_usage = log->draft && log->draft->counters[COUNTER_MEMORY].used;
	struct oom_report *report;

	if (starts_with(text, " invoked oom-killer")) {
		read_invocation(log, line, text);
	} else if (scan_literal(&text, "oom-kill:constraint=CONSTRAINT_")) {
		read_summary(reach(log, OOM_SUMMARY, line), text);
	} else if (scan_literal(&text, "Tasks in ")) {
		read_group(log, line, text);
	} else if (limit && scan_literal(&text, "Task in ")) {
		report = reach_figures(log, line,
				       has_usage || (log->draft && log->draft->report.extras.cgroup[0]));
		copy_between(report->extras.cgroup, text, limit);
		copy_between(report->limit_cgroup, text_after(limit, "limit of "), limit + strlen(limit));
	} else if (starts_with(text, "Memory cgroup stats for ") || starts_with(text, "memory: usage ")) {
		(void)reach_figures(log, line, has_usage && starts_with(text, "memory: usage "));
		(void)oom_read_figures(log->draft, text);
	} else if (scan_literal(&text, "System OOM encountered")) {
		read_kubelet(log, line, text);
	} else if (starts_with(text, "Out of memory and no killable") ||
		   starts_with(text, "Out of memory: system-wide panic_on_oom") ||
		   starts_with(text, "Out of memory: compulsory panic_on_oom")) {
		read_dead_end(log, line, text);
	} else if (strstr(text, "Killed process ")) {
		read_kill(log, line, text);
	} else {
		read_choice(log, line, text);
	}
}

void oom_log_read(struct oom_log *log, const struct log_line *line)
{
	struct log_marker marker = log_marker_of(line);
	struct oom_draft *draft = log->draft;
	const char *message = line->message + strspn(line->message, " ");
	uint64_t tid;

	if (draft && !is_within(draft->latest_ns, line->place.time_ns,
				draft->stage == OOM_KILLED ? GROUP_PATIENCE : REPORT_PATIENCE))
		oom_log_flush(log);
	if (marker.subject == LOG_OOM) {
		read_marked(log, line, marker.at);
	} else if (log->draft && log->draft->report.extras.nobody_killable &&
		   starts_with(message, "Kernel panic - not syncing: System is deadlocked")) {
		log->draft->report.extras.panicked = true;
	} else if (marker.subject || (log->draft && log->draft->stage > OOM_FIGURES)) {
		return;
	} else if (log->draft && log->draft->stage == OOM_INVOKED && starts_with(message, "CPU: ")) {
		if (!log->draft->report.trigger.tid && decimal_after(message, " PID:", &tid) &&
		    tid <= INT32_MAX)
			log->draft->report.trigger.tid = tid;
	} else if (log->draft || (message[0] == '[' && strstr(message, " tgid total_vm"))) {
		/* What was pasted can begin with the table of tasks. */
		if (!log->draft)
			(void)reach(log, OOM_FIGURES, line);
		if (oom_read_figures(log->draft, message))
			log->draft->latest_ns = line->place.time_ns;
	}
}
