/* Words for the limits on System V shared memory. */
#include "user/words/refusal/refusal.h"

static void name_cause(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;

	if (evidence->counts_segments)
		add_text(words->summary, "out of System V shared memory segments (kernel.shmmni is %s)",
			 COUNT(evidence->limit));
	else if (is_setting(limit, "kernel.shmall"))
		add_text(words->summary, "over the limit of %s on all System V shared memory (kernel.shmall)",
			 BYTES(evidence->limit));
	else
		add_text(words->summary, "%s is over the limit of %s on one System V segment (kernel.shmmax)",
			 BYTES(evidence->requested), BYTES(evidence->limit));
	add_text(words->summary, ", not out of RAM");
}

static void advise(const struct finding *limit, struct finding *told)
{
	const struct limit_evidence *evidence = &limit->limit;
	struct words *words = &told->words;
	uint64_t needed = add_capped(evidence->used, evidence->requested);

	add_text(words->reading, "Each IPC namespace, and so each container, has its own setting. ");
	if (is_setting(limit, "kernel.shmmax")) {
		set_text(words->advice,
			 "Ask for less, or raise the limit (sysctl kernel.shmmax=%" PRIu64 ").",
			 evidence->requested);
	} else if (!evidence->counts_segments && evidence->requested > evidence->limit) {
		set_text(words->advice,
			 "Ask for less, or raise the limit, which is in pages (sysctl kernel.shmall=%" PRIu64
			 ").",
			 (uint64_t)(needed / PAGE_BYTES + 1));
	} else {
		add_text(words->reading, "A segment outlives the process that made it. ");
		set_text(words->advice,
			 "Remove the segments that nobody uses (ipcs -m, ipcrm), or raise the sysctl %s%s.",
			 evidence->setting.name, evidence->counts_segments ? "" : ", which is in pages");
	}
}

static void add_rows(struct sheet *sheet, const struct finding *limit)
{
	const struct limit_evidence *evidence = &limit->limit;

	if (evidence->counts_segments)
		sheet_row(sheet, "Used", "%s of %s segments", COUNT(evidence->used), COUNT(evidence->limit));
	else if (evidence->used)
		sheet_row(sheet, "Used", "%s of %s, in %s segment%s", BYTES(evidence->used),
			  BYTES(evidence->limit), COUNT(evidence->obstacles.segments.count.used),
			  plural(evidence->obstacles.segments.count.used));
}

const struct refusal_words segment_words = {name_cause, advise, add_rows};
