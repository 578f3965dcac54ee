/* Words for a death by another process's signal. */
#include "user/words/parts.h"

#include <signal.h>

static void read_ending(const struct killed_evidence *killed, struct words *words)
{
	if (killed->after_sigterm)
		add_text(words->reading, "It had been sent SIGTERM first, and did not end in time. ");
	else if (killed->signal == SIGKILL || killed->ending.signal == SIGTERM)
		add_text(words->reading, "It did not crash, and this was not the kernel's OOM killer. ");
	else if (killed->ending.exited)
		add_text(words->reading,
			 "It shut down as it was asked to, and exited with status %d after %s. ",
			 killed->ending.exit_code, DURATION(killed->lingered_ns));
	else if (killed->signal == SIGTERM)
		add_text(words->reading, "It ended by %s, %s later. ",
			 signal_name(killed->ending.signal).text, DURATION(killed->lingered_ns));
	else
		add_text(words->reading, "It did not crash: the signal was sent, not caused by a fault. ");
}

static void describe_killed(struct finding *finding, struct words *words)
{
	const struct killed_evidence *killed = &finding->killed;
	const char *sender = killed->sender.comm;

	set_text(words->summary, "was killed by %s, with %s", LABEL(&killed->sender),
		 signal_name(killed->signal).text);
	read_ending(killed, words);
	if (killed->memory_killer) {
		add_text(words->reading, "%s kills processes when memory runs short. ", sender);
		advise_using_less(finding, "adjust that program's thresholds, which its log gives");
	} else if (killed->under_pressure) {
		add_text(words->reading, "Memory was nearly used up, which may be why %s sent it. ", sender);
		advise_using_less(finding, "raise the limit; the sender's log should give its reason");
	} else if (killed->by_parent) {
		add_text(words->reading,
			 "It ran under the sender, and nothing shows that memory was short. ");
		set_text(words->advice,
			 "If that was not meant, look at the time and memory limits that %s sets.", sender);
	} else {
		set_text(words->advice,
			 "Find out why %s sent it, from its log or its time and memory limits.", sender);
	}
}

static void add_killed_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct killed_evidence *killed = &finding->killed;

	if (killed->cgroup_limit)
		sheet_row(sheet, "Resident", "%s, under a cgroup limit of %s", BYTES(killed->resident),
			  BYTES(killed->cgroup_limit));
	else
		sheet_row(sheet, "Resident", "%s", BYTES(killed->resident));
	add_memory_rows(sheet, finding);
}

const struct kind_words killed_words = {describe_killed, add_killed_rows};
