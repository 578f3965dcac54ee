#include "user/diagnose/logged/logged.h"

void diagnose_daemon_kill(const struct daemon_kill *kill, struct finding *finding)
{
	struct killed_evidence *killed = &finding->killed;

	*finding = (struct finding){
		.kind = KIND_KILLED,
		.cause = CAUSE_SIGNAL_SENT,
		.severity = kill->logged.outcome == KILL_FAILED ? SEVERITY_NOTICE : SEVERITY_CRITICAL,
		.certain = true,
		.count = 1,
		.time_ns = kill->place.time_ns,
		.place = kill->place,
		.process = {.pid = kill->pid, .host_pid = kill->pid},
	};
	*killed = (struct killed_evidence){
		.logged = kill->logged,
		.signal = kill->signal,
		.sender = {.pid = kill->sender_pid, .host_pid = kill->sender_pid},
		.memory_killer = true,
		.resident = kill->resident,
	};
	set_text(finding->process.comm, "%s", kill->comm);
	set_text(killed->sender.comm, "%s",
		 NAME_AMONG(kill->logged.daemon, "", "systemd-oomd", "earlyoom", "nohang"));
	set_text(killed->grounds, "%s", kill->grounds);
}
