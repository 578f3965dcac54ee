/* Words for an OOM daemon's kill that is known from its lines alone. */
#include <signal.h>

#include "user/words/parts.h"

static void describe_oomd(const struct finding *finding, struct words *words)
{
	const struct logged_kill *logged = &finding->killed.logged;

	set_text(words->summary, "systemd-oomd killed %s",
		 logged->cgroup[0] ? base_name(logged->cgroup) : logged->unit);
	set_text(words->reading, "Nothing crashed, and this was not the kernel's OOM killer. systemd-oomd "
				 "kills every process of one cgroup with SIGKILL: ");
	if (logged->for_swap) {
		add_text(words->summary, ": the machine's memory and swap were nearly full");
		add_text(words->reading, "the one that uses the most swap. ");
		set_text(words->advice, "Use less memory or add swap, or run the large job in a scope of its "
					"own (systemd-run --scope), so that only it is killed.");
	} else if (logged->cgroup[0]) {
		add_text(words->summary, ": processes had been waiting for memory too long");
		add_text(words->reading, "the one from which the most memory is being reclaimed. That can be "
					 "before RAM is full. ");
		set_text(words->advice,
			 "Use less memory, or run the large job in a scope of its own (systemd-run --scope), "
			 "or raise ManagedOOMMemoryPressureLimit= of the cgroup that was watched.");
	} else {
		add_text(words->summary, " because memory was short");
		add_text(words->reading, "here for a reason that only its own line gives. ");
		set_text(words->advice, "Find that line with journalctl -u systemd-oomd: it says whether "
					"swap or memory pressure was too high.");
	}
}

static void describe_signalled(const struct finding *finding, struct words *words)
{
	const struct killed_evidence *killed = &finding->killed;
	const char *daemon = killed->sender.comm;

	if (killed->logged.outcome == KILL_FAILED) {
		set_text(words->summary,
			 "%swas chosen by %s because memory was short, but the signal could not be sent",
			 names_nobody(finding) ? "A process " : "", daemon);
		set_text(words->reading, "It had gone already, or %s may not signal it. ", daemon);
		set_text(words->advice,
			 "If the line after it says that this is not permitted, run %s as a system service.",
			 daemon);
		return;
	}
	set_text(words->summary, "%swas killed by %s, with %s%s: the machine was short of memory",
		 names_nobody(finding) ? "A process " : "", daemon, signal_name(killed->signal).text,
		 killed->logged.outcome == KILL_ESCALATED ? " and then SIGKILL" : "");
	set_text(words->reading,
		 "It did not crash, and this was not the kernel's OOM killer. %s picks the process with the "
		 "highest score, which need not be the one that grew. ",
		 daemon);
	set_text(words->advice, "Use less memory or add more, or change %s.",
		 killed->logged.daemon == DAEMON_EARLYOOM
			 ? "earlyoom's thresholds (-m, -s) or its choice (--avoid)"
			 : "the thresholds in nohang's configuration");
}

static void describe_kill(struct finding *finding, struct words *words)
{
	if (finding->killed.logged.daemon == DAEMON_OOMD)
		describe_oomd(finding, words);
	else
		describe_signalled(finding, words);
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct killed_evidence *killed = &finding->killed;
	const struct logged_kill *logged = &killed->logged;

	if (finding->process.cgroup && strlen(finding->process.cgroup) > 1)
		sheet_row(sheet, "Cgroup", "%s", finding->process.cgroup);
	if (logged->processes)
		sheet_row(sheet, "Killed", "%s process%s", COUNT(logged->processes),
			  logged->processes == 1 ? "" : "es");
	if (killed->resident)
		sheet_row(sheet, "Resident", "%s", BYTES(killed->resident));
	if (logged->swap_total)
		sheet_row(sheet, "Swap", "%s of %s used%s%s", BYTES(logged->swap_used),
			  BYTES(logged->swap_total), killed->grounds[0] ? ", " : "", killed->grounds);
	else if (logged->pressed_cgroup[0])
		sheet_row(sheet, "Pressure", "%s in %s", killed->grounds, logged->pressed_cgroup);
	else if (killed->grounds[0])
		sheet_row(sheet, "It said", "%s", killed->grounds);
}

const struct kind_words logged_kill_words = {describe_kill, add_rows};
