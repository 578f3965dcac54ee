#include "user/source/oom_log.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/source/log_marker.h"
#include "user/source/oom_draft.h"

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
	    (report->victim.pid || report->trigger.comm[0] || report->has_constraint))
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

static void set_victim(struct oom_report *report, uint64_t pid, const char *name, size_t length)
{
	report->victim = (struct identity){.pid = pid, .host_pid = pid};
	text_clean(report->victim.comm, NAME_SIZE, name, length);
}

static const char *last_of(const char *text, const char *marker)
{
	const char *last = NULL;

	for (; (text = strstr(text, marker)); text++)
		last = text;
	return last;
}

static void copy_between(char out[WIRE_PATH_SIZE], const char *start, const char *end)
{
	if (start && end && start < end)
		text_clean(out, WIRE_PATH_SIZE, start, end - start);
}

static void set_constraint(struct oom_report *report, enum wire_constraint constraint, bool stated)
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
		   *pid_at = last_of(text, ",pid=");
	uint64_t pid;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (starts_with(text, names[i]))
			set_constraint(report, i, true);
	copy_between(report->limit_cgroup, text_after(text, ",oom_memcg="), own);
	copy_between(report->extras.cgroup, text_after(own, "="), task);
	if (task && pid_at > task && strstr(pid_at, ",uid") && decimal_after(pid_at, "=", &pid) &&
	    pid <= INT32_MAX)
		set_victim(report, pid, text_after(task, "="), pid_at - text_after(task, "="));
}

/* "1312 (java) ...", or Red Hat's "1312, UID 498, (java) ...". A name can hold parentheses. */
static bool parse_victim(const char *cursor, struct oom_report *into)
{
	uint64_t pid;

	if (!scan_decimal(&cursor, &pid) || !pid || pid > INT32_MAX || (*cursor != ' ' && *cursor != ','))
		return false;

	const char *name = text_after(cursor, "(");
	const char *end = name ? last_of(name, ") total-vm") ?: last_of(name, ") score") ?: last_of(name, ")") : NULL;

	set_victim(into, pid, name ?: "", end ? end - name : 0);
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

static void read_wording(struct oom_report *report, const char *message)
{
	if (starts_with(message, "Memory cgroup out of memory"))
		set_constraint(report, OOM_CGROUP, true);
	else if (starts_with(message, "Out of memory") && !report->limit && !report->limit_cgroup[0])
		set_constraint(report, OOM_GLOBAL, false);
}

/* memory.oom.group goes on to kill the rest, and the first victim once more. */
static struct oom_report *next_of_group(struct oom_log *log, const struct log_line *line)
{
	struct oom_draft *draft = log->draft;

	hand_over(log);
	draft->report.bystander = true;
	draft->report.place = line->place;
	draft->repeats_victim = false;
	draft->latest_ns = line->place.time_ns;
	set_text(draft->report.extras.cgroup, "%s", draft->group);
	return &draft->report;
}

static void read_kill(struct oom_log *log, const struct log_line *line, const char *message)
{
	const char *text = text_after(message, "Killed process "), *sizes = last_of(message, "total-vm:");
	struct oom_draft *draft = log->draft;
	struct oom_report parsed, *report;

	if (!parse_victim(text, &parsed))
		return;

	uint32_t pid = parsed.victim.pid;
	bool after_kill = draft && draft->stage == OOM_KILLED;

	if (after_kill && (pid == draft->first_victim || pid == draft->report.victim.pid))
		return;
	/* A report's summary names its victim for good; only the older "Kill process" can give way to a
	 * child. */
	if (draft && draft->stage == OOM_SUMMARY && draft->report.victim.pid &&
	    draft->report.victim.pid != pid && strcmp(draft->report.victim.comm, parsed.victim.comm) != 0)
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
	report->victim = parsed.victim;
	report->killed = true;
	report->anon = report->file = report->shmem = report->extras.virtual = 0;
	read_wording(report, message);
	(void)size_after(sizes, "total-vm:", &report->extras.virtual);
	report->extras.has_sizes = size_after(sizes, "anon-rss:", &report->anon);
	(void)size_after(sizes, "file-rss:", &report->file);
	(void)size_after(sizes, "shmem-rss:", &report->shmem);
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

static void read_invocation(struct oom_report *report, const struct log_line *line, const char *marker)
{
	log_name_before(line, marker, report->trigger.comm);
	set_text(report->trigger.thread, "%s", report->trigger.comm);
	report->extras.by_request = strstr(marker, " order=-1");
}

/* The kubelet's own words: "System OOM encountered, victim process: java, pid: 1234". */
static void read_kubelet(struct oom_log *log, const struct log_line *line, const char *name)
{
	const char *end = last_of(name, ", pid: ");
	uint64_t pid;

	if (!decimal_after(end, ":", &pid) || pid > INT32_MAX || pid == log->last_victim)
		return;
	oom_log_flush(log);

	struct oom_report *report = reach(log, OOM_KILLED, line);

	set_victim(report, pid, name, end - name);
	set_constraint(report, OOM_GLOBAL, false);
	report->killed = true;
	log->last_victim = pid;
}

static void read_marked(struct oom_log *log, const struct log_line *line, const char *text)
{
	const char *limit = strstr(text, " killed as a result of limit of ");
	struct oom_report parsed, *report;

	if (starts_with(text, " invoked oom-killer")) {
		read_invocation(reach(log, OOM_INVOKED, line), line, text);
	} else if (scan_literal(&text, "oom-kill:constraint=CONSTRAINT_")) {
		read_summary(reach(log, OOM_SUMMARY, line), text);
	} else if (scan_literal(&text, "Tasks in ")) {
		read_group(log, line, text);
	} else if (limit && scan_literal(&text, "Task in ")) {
		report = reach(log, OOM_FIGURES, line);
		copy_between(report->extras.cgroup, text, limit);
		copy_between(report->limit_cgroup, text_after(limit, "limit of "), limit + strlen(limit));
	} else if (starts_with(text, "Memory cgroup stats for ") || starts_with(text, "memory: usage ")) {
		(void)reach(log, OOM_FIGURES, line);
		(void)oom_read_figures(log->draft, text);
	} else if (scan_literal(&text, "System OOM encountered, victim process: ")) {
		read_kubelet(log, line, text);
	} else if (starts_with(text, "Out of memory and no killable")) {
		reach(log, OOM_CHOSEN, line)->extras.nobody_killable = true;
	} else if (strstr(text, "Killed process ")) {
		read_kill(log, line, text);
	} else if (parse_victim(text_after(text, ": Kill process "), &parsed)) {
		report = reach(log, OOM_CHOSEN, line);
		report->victim = parsed.victim;
		read_wording(report, text);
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
