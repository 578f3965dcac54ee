/* Words for an execve that failed once the old program was gone. */
#include "user/words/refusal/refusal.h"

/* With less, the limit is what is odd, and not the program. */
#define LARGE_PROGRAM (64 * MIB)

static void name_cause(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;

	if (limit->cause == CAUSE_UNKNOWN) {
		add_text(words->summary, "the kernel could not load the program (%s)",
			 errno_name(evidence->request.error));
		return;
	}
	if (evidence->requested >= LARGE_PROGRAM)
		add_text(words->summary, "the program's %s of code and static data ",
			 BYTES(evidence->requested));
	else
		add_text(words->summary, "the program and its loader ");
	if (limit->cause == CAUSE_RLIMIT_AS)
		add_text(words->summary, "do not fit its address-space limit of %s (RLIMIT_AS, ulimit -v)",
			 BYTES(evidence->limit));
	else if (limit->cause == CAUSE_RLIMIT_DATA)
		add_text(words->summary, "do not fit its data limit of %s (RLIMIT_DATA, ulimit -d)",
			 BYTES(evidence->limit));
	else if (limit->cause == CAUSE_OVERCOMMIT)
		add_text(words->summary,
			 "are more than the kernel would promise (vm.overcommit_memory is %u)",
			 evidence->overcommit_mode);
	else
		add_text(words->summary, "do not fit the address space");
}

static const char *way_around(const struct finding *limit)
{
	switch (limit->cause) {
	case CAUSE_RLIMIT_AS:
		return "raise ulimit -v (LimitAS= in systemd)";
	case CAUSE_RLIMIT_DATA:
		return "raise ulimit -d (LimitDATA= in systemd)";
	case CAUSE_OVERCOMMIT:
		return limit->limit.overcommit_mode == OVERCOMMIT_STRICT ? "raise vm.overcommit_ratio"
									 : "set vm.overcommit_memory=1";
	default:
		return "build it for 64 bits";
	}
}

static void advise(const struct finding *limit, struct finding *told)
{
	struct words *words = &told->words;

	add_text(words->reading, "None of the program's code ran. The old program was gone by then, so the "
				 "kernel sends SIGSEGV in place of an error. ");
	if (limit->cause == CAUSE_UNKNOWN && limit->limit.request.error == ENOMEM)
		set_text(words->advice, "Compare the program's segments (readelf -l) with ulimit -v, ulimit "
					"-d and the machine's memory.");
	else if (limit->cause == CAUSE_UNKNOWN)
		set_text(words->advice, "Check with readelf -l that the file is whole, and that ulimit -s "
					"leaves room for its arguments.");
	else if (limit->limit.requested < LARGE_PROGRAM)
		set_text(words->advice, "To give it room to start, %s.", way_around(limit));
	else
		set_text(words->advice, "Shrink its static arrays (nm -S --size-sort lists them), or %s.",
			 way_around(limit));
}

static void add_rows(struct sheet *sheet, const struct finding *limit)
{
	if (limit->limit.file[0])
		sheet_row(sheet, "Program", "%s", limit->limit.file);
	if (limit->cause == CAUSE_OVERCOMMIT)
		add_commit_row(sheet, limit);
}

const struct refusal_words program_words = {name_cause, advise, add_rows};
