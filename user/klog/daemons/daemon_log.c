#include "user/klog/daemons/daemon_log.h"

#include <signal.h>

#include "user/base/base.h"
#include "user/base/containers.h"
#include "user/klog/daemons/daemon_line.h"

/* A daemon waits 10 s for its victim before it sends another signal. systemd-oomd pauses 15 s after a kill.
 */
#define SAME_VICTIM (30 * SECOND)
#define SAME_UNIT (14 * SECOND)
#define FORETOLD_FOR (15 * SECOND)

struct open_kill {
	struct daemon_kill kill;
	uint64_t latest_ns;
	struct open_kill *next;
};

static enum daemon_part parse(const struct log_line *line, struct daemon_kill *part)
{
	static const struct {
		enum log_writer writer;
		enum oom_daemon daemon;
		enum daemon_part (*parse)(const struct log_line *, struct daemon_kill *);
	} forms[] = {
		{WRITER_OOMD, DAEMON_OOMD, oomd_line_parse},
		{WRITER_EARLYOOM, DAEMON_EARLYOOM, earlyoom_line_parse},
		{WRITER_NOHANG, DAEMON_NOHANG, nohang_line_parse},
	};
	enum log_writer writer = line->writer == WRITER_SYSTEMD ? WRITER_OOMD : line->writer;
	enum daemon_part kind = DAEMON_PART_NONE;

	for (size_t i = 0; i < ARRAY_SIZE(forms) && !kind; i++) {
		if (writer && writer != forms[i].writer)
			continue;
		*part = (struct daemon_kill){.logged.daemon = forms[i].daemon,
					     .sender_pid = line->writer_pid};
		kind = forms[i].parse(line, part);
	}
	part->place = line->place;
	return kind;
}

bool daemon_log_wants(const struct log_line *line)
{
	struct daemon_kill part;

	return parse(line, &part);
}

static void drop(struct daemon_log *log, struct open_kill *open)
{
	LL_DELETE(log->open, open);
	free(open);
}

static void close_oldest(struct daemon_log *log)
{
	log->handle(&log->open->kill, log->context);
	drop(log, log->open);
}

static bool is_in_unit(const struct logged_kill *path, const struct logged_kill *unit)
{
	char component[sizeof(unit->unit) + 2], cgroup[PATH_SIZE + 1];

	set_text(component, "/%s/", unit->unit);
	set_text(cgroup, "%s/", path->cgroup);
	return unit->unit[0] && !unit->cgroup[0] && strstr(cgroup, component);
}

/* systemd's line can come before systemd-oomd's own. */
static bool is_same_kill(const struct open_kill *open, const struct daemon_kill *later)
{
	const struct daemon_kill *kill = &open->kill;

	if (kill->logged.daemon != later->logged.daemon)
		return false;
	if (later->logged.daemon != DAEMON_OOMD)
		return kill->pid == later->pid &&
		       is_within(open->latest_ns, later->place.time_ns, SAME_VICTIM);
	return (is_in_unit(&kill->logged, &later->logged) || is_in_unit(&later->logged, &kill->logged)) &&
	       is_within(open->latest_ns, later->place.time_ns, SAME_UNIT);
}

static void merge(struct daemon_kill *kill, const struct daemon_kill *later)
{
	uint64_t processes = larger(kill->logged.processes, later->logged.processes);

	if (kill->logged.outcome == KILL_FAILED || (kill->logged.unit[0] && later->logged.cgroup[0]))
		*kill = *later;
	else if (kill->signal == SIGTERM && later->signal == SIGKILL)
		kill->logged.outcome = KILL_ESCALATED;
	kill->logged.processes = processes;
}

static void add_kill(struct daemon_log *log, const struct daemon_kill *kill)
{
	struct open_kill *open, *found = NULL;
	size_t count = 0;

	LL_FOREACH(log->open, open) {
		found = is_same_kill(open, kill) ? open : found;
		count++;
	}
	if (found) {
		LL_DELETE(log->open, found);
		merge(&found->kill, kill);
	} else {
		if (count == OPEN_KILLS_CAP)
			close_oldest(log);
		found = must_calloc(1, sizeof(*found));
		found->kill = *kill;
	}
	found->latest_ns = kill->place.time_ns;
	LL_APPEND(log->open, found);
}

/* What was said too long ago, or by another daemon, is forgotten. */
static struct daemon_kill *foretold_for(struct daemon_log *log, const struct daemon_kill *part)
{
	log->foretold = log->foretold ?: must_calloc(1, sizeof(*log->foretold));
	if (log->foretold->logged.daemon != part->logged.daemon ||
	    !is_within(log->foretold->place.time_ns, part->place.time_ns, FORETOLD_FOR))
		*log->foretold = (struct daemon_kill){.logged.daemon = part->logged.daemon};
	log->foretold->place = part->place;
	return log->foretold;
}

static void foretell(struct daemon_kill *foretold, enum daemon_part kind, const struct daemon_kill *part)
{
	if (kind == DAEMON_PART_GROUNDS) {
		set_text(foretold->grounds, "%s", part->grounds);
	} else if (kind == DAEMON_PART_SIZE) {
		foretold->resident = part->resident;
	} else if (kind == DAEMON_PART_CGROUP) {
		set_text(foretold->logged.cgroup, "%s", part->logged.cgroup);
	} else if (foretold->pid != part->pid) {
		foretold->pid = part->pid;
		foretold->resident = 0;
		foretold->logged.cgroup[0] = '\0';
		set_text(foretold->comm, "%s", part->comm);
	}
}

static void complete(struct daemon_kill *kill, const struct daemon_kill *foretold)
{
	set_text(kill->grounds, "%s", foretold->grounds);
	if (kill->pid)
		return;
	kill->pid = foretold->pid;
	kill->resident = foretold->resident;
	set_text(kill->comm, "%s", foretold->comm);
	set_text(kill->logged.cgroup, "%s", foretold->logged.cgroup);
}

static void end_latest(struct daemon_log *log, enum daemon_part kind, const struct daemon_kill *part)
{
	struct open_kill *open, *latest = NULL;

	LL_FOREACH(log->open, open)
		latest = open->kill.logged.daemon == part->logged.daemon ? open : latest;
	if (!latest || !is_within(latest->latest_ns, part->place.time_ns, SAME_VICTIM))
		return;
	if (kind == DAEMON_PART_DRY_RUN)
		drop(log, latest);
	/* A second signal that fails does not undo the first. */
	else if (part->logged.outcome != KILL_FAILED || (latest->latest_ns == latest->kill.place.time_ns &&
							 latest->kill.logged.outcome == KILL_SENT))
		latest->kill.logged.outcome = part->logged.outcome;
}

void daemon_log_read(struct daemon_log *log, const struct log_line *line)
{
	struct daemon_kill part;
	enum daemon_part kind = parse(line, &part);

	while (log->open && !is_within(log->open->latest_ns, line->place.time_ns, SAME_VICTIM))
		close_oldest(log);
	if (kind == DAEMON_PART_OUTCOME || kind == DAEMON_PART_DRY_RUN) {
		end_latest(log, kind, &part);
	} else if (kind == DAEMON_PART_KILL) {
		if (part.logged.daemon != DAEMON_OOMD)
			complete(&part, foretold_for(log, &part));
		/* Without its tag or its victim, nohang's line could be anybody's. */
		if (part.logged.daemon != DAEMON_NOHANG || part.pid || line->writer)
			add_kill(log, &part);
	} else if (kind) {
		foretell(foretold_for(log, &part), kind, &part);
	}
}

void daemon_log_flush(struct daemon_log *log)
{
	while (log->open)
		close_oldest(log);
}

void daemon_log_release(struct daemon_log *log)
{
	while (log->open)
		drop(log, log->open);
	free(log->foretold);
	log->foretold = NULL;
}
