/* Words for a death by another process's signal. */
#include "user/words/parts.h"

#include <signal.h>

static void describe_killed(struct finding *finding, struct words *words)
{
	const struct killed_evidence *killed = &finding->killed;

	set_text(words->summary, "was killed by %s, with %s", LABEL(&killed->sender),
		 signal_name(killed->signal).text);
	if (killed->signal == SIGKILL)
		set_text(words->reading, "It did not crash, and this was not the kernel's OOM killer. ");
	else
		set_text(words->reading, "It did not crash: the signal was sent, not caused by a fault. ");
	if (killed->memory_killer) {
		add_text(words->reading, "%s kills processes when memory runs short. ", killed->sender.comm);
		advise_using_less(finding, "adjust that program's thresholds, which its log gives");
	} else {
		set_text(words->advice,
			 "Find out why %s sent it, from its log or its time and memory limits.",
			 killed->sender.comm);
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
