#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/diagnose/limit/limit.h"

#define RECENT_WARNING (60 * SECOND)

static bool is_memory_killer(const char *comm)
{
	static const char *const names[] = {"systemd-oomd", "earlyoom", "oomd", "nohang", "lmkd", "bustd"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(comm, names[i]) == 0)
			return true;
	return false;
}

static bool died_of_sent_signal(const struct process *process, int status)
{
	const struct fault *first = burst_ending_in(process, status).first;

	if (!process->kill.number)
		return false;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return process->kill.number == SIGKILL;
	return first && first->signal.sent_by_other && first->signal.number == process->kill.number;
}

bool diagnose_killed(const struct process *process, const struct exit_event *exit, struct finding *finding)
{
	const struct kill_event *kill = &process->kill;

	if (!died_of_sent_signal(process, exit->status))
		return false;
	finding->kind = KIND_KILLED;
	finding->cause = CAUSE_SIGNAL_SENT;
	finding->severity = SEVERITY_CRITICAL;
	finding->certain = true;
	finding->killed = (struct killed_evidence){
		.signal = kill->number,
		.resident = kill->resident,
		.cgroup_limit = kill->cgroup_limit,
	};
	identity_set_task(&finding->killed.sender, &kill->sender);
	finding->killed.memory_killer = is_memory_killer(finding->killed.sender.comm);
	return true;
}

bool killed_is_about_memory(const struct process *process, const struct finding *finding)
{
	const struct killed_evidence *killed = &finding->killed;

	return killed->memory_killer || percent(killed->resident, killed->cgroup_limit) >= USED_UP_PERCENT ||
	       (process->warned_ns && finding->time_ns < process->warned_ns + RECENT_WARNING);
}
