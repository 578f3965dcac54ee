/* Words for a shortage of RAM that has not killed anything yet. */
#include "user/words/pressure/pressure.h"

#define RAISE_HIGH "raise that cgroup's memory.high (MemoryHigh= in systemd)"

static bool blame_others(struct finding *finding, bool is_machine)
{
	const struct limit_evidence *limit = &finding->limit;

	return limit->cgroup_usage.known && limit->usage.resident < limit->used / 2 &&
	       blame_the_rest(&limit->cgroup_usage, limit->used, limit->usage.resident, 0, 0, is_machine,
			      &finding->words);
}

/* The warning is about the process that grew last, and another may hold far more. */
static bool blame_biggest(struct finding *finding, struct words *words)
{
	const struct filler *biggest = finding->filling.by;
	uint64_t own = finding->limit.usage.resident, used = finding->limit.used;

	if (biggest->host_pid == finding->process.host_pid || biggest->bytes < 2 * own ||
	    biggest->bytes < used / 2 || finding->limit.cgroup_usage.anon < used / 2)
		return false;
	add_text(words->summary, ", and %s holds %s", filler_label(biggest).text, BYTES(biggest->bytes));
	add_text(words->reading, "Only %s of it is its own. ", BYTES(own));
	set_text(words->advice, "Find out why %s takes so much, or %s.", biggest->comm, RAISE_CGROUP_LIMIT);
	return true;
}

void describe_filling_cgroup(struct finding *finding, struct words *words)
{
	const struct limit_evidence *limit = &finding->limit;

	set_text(words->summary, "is in a cgroup that has used %u%% of its memory limit of %s",
		 percent(limit->used, limit->limit), BYTES(limit->limit));
	set_text(words->reading, "That counts only what the kernel cannot take back, and no page cache. At "
				 "the limit the OOM killer steps in. ");
	if (!describe_mechanism(finding, RAISE_CGROUP_LIMIT) &&
	    !describe_oversized_heap(&limit->setting, limit->limit, words) &&
	    !blame_biggest(finding, words) && !blame_others(finding, false))
		advise_using_less(finding, RAISE_CGROUP_LIMIT);
	describe_time_left(limit, words);
}

void add_filling_cgroup_rows(struct sheet *sheet, const struct finding *finding)
{
	add_cgroup(sheet, finding->limit.limit, finding->limit.cgroup, &finding->limit.cgroup_usage);
	add_filling_rows(sheet, finding);
}

static void describe_filling_machine(struct finding *finding, struct words *words)
{
	const struct limit_evidence *limit = &finding->limit;
	const struct filler *first = finding->filling.by;
	/* Having gained this much of it lately, the process is what fills the machine, whoever holds the
	 * rest. */
	bool is_filling = first->gained >= limit->limit / 10;

	set_text(words->summary, "is on a machine that has used %u%% of its %s of memory",
		 percent(limit->used, limit->limit), BYTES(limit->limit));
	set_text(words->reading, "That counts RAM and swap, and no page cache. When it is full the OOM "
				 "killer steps in, and may take any process. ");
	if (describe_mechanism(finding, ADD_MEMORY) || (!is_filling && blame_others(finding, true))) {
		finding->gaps = 0;
	} else if (first->processes) {
		add_text(words->summary, ", filled by %s", filler_label(first).text);
		set_text(words->advice, "Run fewer %s processes at once, or %s.", first->comm, ADD_MEMORY);
	} else if (limit->usage.resident >= limit->limit / 20) {
		add_text(words->summary, ", and holds %s", BYTES(limit->usage.resident));
		advise_using_less(finding, ADD_MEMORY);
	} else {
		set_text(words->advice, "No process holds much of it: look for a driver that does, such as a "
					"GPU's or a balloon.");
	}
	describe_time_left(limit, words);
}

static void add_filling_machine_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	add_cgroup(sheet, 0, "", &finding->limit.cgroup_usage);
	add_filling_rows(sheet, finding);
}

static void describe_thrashing(struct finding *finding, struct words *words)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;
	bool at_high = finding->cause == CAUSE_MEMORY_HIGH;

	if (at_high)
		set_text(words->summary, "is %s at its cgroup's memory.high of %s",
			 thrashing->is_throttled ? "being throttled" : "thrashing", BYTES(thrashing->limit));
	else if (thrashing->limit)
		set_text(words->summary, "is thrashing at its cgroup's memory limit of %s",
			 BYTES(thrashing->limit));
	else
		set_text(words->summary, "is thrashing: the machine is short of memory");
	if (thrashing->is_throttled)
		set_text(words->reading,
			 "The cgroup holds %s, which cannot be reclaimed. Past memory.high no call fails and "
			 "nothing is "
			 "killed: the kernel puts each thread that takes more to sleep, for up to 2 s at a "
			 "time. ",
			 BYTES(thrashing->charged));
	else
		set_text(words->reading, "The pages that it needs are evicted and read back over and over. "
					 "Since some can always be "
					 "evicted, the OOM killer may never step in. ");
	advise_using_less(finding, at_high ? RAISE_HIGH : thrashing->limit ? RAISE_CGROUP_LIMIT : ADD_MEMORY);
}

static void add_thrashing_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;

	add_cgroup(sheet, thrashing->limit, thrashing->limit_cgroup, &thrashing->usage);
	sheet_row(sheet, "Stalled", "%u%% of the last %s%s", thrashing->stalled_percent,
		  thrashing->watched_ns ? DURATION(thrashing->watched_ns) : "few seconds",
		  thrashing->is_throttled ? ""
					  : figure_format(", on %s major faults a second",
							  COUNT(thrashing->major_faults_per_second))
						    .text);
	sheet_row(sheet, "", "in %s", backtrace_line(finding->stack, SIZE_MAX, false).text);
	add_memory_rows(sheet, finding);
}

const struct kind_words machine_words = {describe_filling_machine, add_filling_machine_rows};
const struct kind_words thrashing_words = {describe_thrashing, add_thrashing_rows};
