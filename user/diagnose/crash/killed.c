/* Deaths by another process's signal: who meant what by it. */
#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/diagnose/limit/limit.h"

#define RECENT_WARNING (60 * SECOND)

/* earlyoom and nohang wait this long after SIGTERM, and then send SIGKILL if memory is still short. */
#define PROMPT_EXIT (10 * SECOND)
#define LONGEST_EXIT (60 * SECOND)

static bool is_memory_killer(const char *name)
{
	return is_like(name, "systemd-oomd*", "earlyoom*", "nohang*", "oomd", "oomd[-_.]*", "lmkd", "bustd",
		       "bustd.*");
}

/* A daemon that is a script may go by its interpreter's name, but its unit has its own. */
static bool name_memory_killer(const struct kill_event *kill, struct identity *sender)
{
	char unit[sizeof(kill->senders_cgroup)];

	if (is_memory_killer(sender->comm))
		return true;
	text_clean(unit, sizeof(unit), kill->senders_cgroup, sizeof(kill->senders_cgroup));
	if (!ends_with(unit, ".service") || !is_memory_killer(unit))
		return false;
	set_text(sender->comm, "%.*s", (int)(strlen(unit) - strlen(".service")), unit);
	return true;
}

static bool is_from_parent(const struct process *process, const struct kill_event *kill, const char *sender,
			   struct process *processes)
{
	/* A pid can have been reused. */
	if (kill->from_above || (kill->sender.start_ns <= process->start_ns &&
				 process_descends_from(process, kill->sender.host_pid)))
		return true;
	/* Scripts have a command do it for them. */
	return is_like(sender, "kill", "pkill", "killall") &&
	       process_descends_from(process, kill->senders_parent_host_pid) &&
	       process_find(processes, kill->senders_parent_host_pid);
}

static bool was_warned(const struct process *process, uint64_t time_ns)
{
	return process->warned_ns && time_ns < process->warned_ns + RECENT_WARNING;
}

/* Schedulers and supervisors kill their own children for this. */
static bool is_under_pressure(const struct process *process, const struct kill_event *kill)
{
	enum cause warned_of = process->warned_of;

	return percent(kill->own, kill->cgroup_limit) >= USED_UP_PERCENT ||
	       (was_warned(process, kill->header.time_ns) &&
		(warned_of == CAUSE_CGROUP_MEMORY || warned_of == CAUSE_MACHINE_MEMORY));
}

void diagnose_kill(const struct process *process, const struct kill_event *kill, struct process *processes,
		   struct finding *finding)
{
	struct killed_evidence *killed = &finding->killed;

	*killed = (struct killed_evidence){
		.signal = (int)kill->number,
		.resident = kill->resident,
		.cgroup_limit = kill->cgroup_limit,
		.under_pressure = kill->number == SIGKILL && is_under_pressure(process, kill),
	};
	identity_set_task(&killed->sender, &kill->sender);
	killed->memory_killer = name_memory_killer(kill, &killed->sender);
	killed->by_parent = is_from_parent(process, kill, killed->sender.comm, processes);
	finding->kind = KIND_KILLED;
	finding->cause = CAUSE_SIGNAL_SENT;
	finding->severity = killed->by_parent && !killed->memory_killer && !killed->under_pressure
				    ? SEVERITY_NOTICE
				    : SEVERITY_CRITICAL;
	finding->certain = true;
}

static bool died_of_sent_signal(const struct process *process, int status)
{
	const struct fault *first = burst_ending_in(process, status).first;

	for (size_t i = 0; i < process->fault_count; i++)
		if (is_under_sanitizers_range(&process->faults[i].signal))
			return false;
	if (!process->kill.number)
		return false;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return process->kill.number == SIGKILL;
	return first && first->signal.sent_by_other && first->signal.number == process->kill.number;
}

/* However it then ends, but for a fault of its own, which is news by itself. */
static bool died_of_doom(const struct process *process, const struct exit_event *exit)
{
	const struct fault *first = burst_ending_in(process, (int)exit->status).first;

	return process->doom && exit->header.time_ns <= process->doom->latest_ns + LONGEST_EXIT &&
	       !(first && first->signal.code > 0);
}

bool diagnose_killed(const struct process *process, const struct exit_event *exit, struct process *processes,
		     struct finding *finding)
{
	bool was_killed = died_of_sent_signal(process, (int)exit->status);
	struct killed_evidence *killed = &finding->killed;

	if (was_killed)
		diagnose_kill(process, &process->kill, processes, finding);
	if (!died_of_doom(process, exit))
		return was_killed;
	if (was_killed && killed->memory_killer) {
		killed->after_sigterm = true;
		return true;
	}

	const struct finding *doom = &process->doom->finding;

	finding->kind = doom->kind;
	finding->cause = doom->cause;
	finding->severity = doom->severity;
	finding->sites = sites_copy(&doom->sites);
	finding->gaps = doom->gaps;
	*killed = doom->killed;
	killed->ending = ending_of((int)exit->status);
	killed->lingered_ns = subtract_capped(exit->header.time_ns, process->doom->latest_ns);
	finding->certain = killed->lingered_ns <= PROMPT_EXIT;
	return true;
}

bool killed_is_about_memory(const struct process *process, const struct finding *finding)
{
	const struct killed_evidence *killed = &finding->killed;

	if (finding->severity == SEVERITY_NOTICE)
		return false;
	return killed->memory_killer || percent(killed->resident, killed->cgroup_limit) >= USED_UP_PERCENT ||
	       was_warned(process, finding->time_ns);
}
