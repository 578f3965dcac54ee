/* Words for who and what filled a cgroup or the machine. */
#include "user/words/pressure/pressure.h"

#define SHOWN_FILLERS 3

/* Whoever touched the memory first is never named here: most of what a program touches, it soon frees. */
void advise_using_less(struct finding *finding, const char *otherwise)
{
	set_text(finding->words.advice, "Use less memory, or %s.", otherwise);
	if (!advise_on_keeper(finding, otherwise) && finding->sites.count && finding->sites.site->stack &&
	    !finding->census.total_bytes)
		add_text(finding->words.reading, "The code that first touched the memory may be innocent, as "
						 "another may have got it after it was freed. ");
}

void add_memory_rows(struct sheet *sheet, const struct finding *finding)
{
	if (!add_heap_rows(sheet, finding))
		sheet_sites(sheet, &finding->sites);
}

bool blame_the_rest(const struct cgroup_usage *usage, uint64_t whole, uint64_t own_anon, uint64_t own_shmem,
		    uint64_t swapped, bool is_machine, struct words *words)
{
	const char *otherwise = is_machine ? ADD_MEMORY : RAISE_CGROUP_LIMIT;
	uint64_t others = subtract_capped(usage->anon, own_anon),
		 shmem = subtract_capped(usage->shmem, own_shmem);
	uint64_t most = larger(larger(others, shmem), larger(usage->kernel, is_machine ? 0 : usage->file));

	/* What is in swap may be the process's too. */
	if (most <= own_anon + own_shmem + swapped || percent(most, whole) < CULPRIT_PERCENT)
		return false;
	add_text(words->reading, "Only %s of it is its own. ", BYTES(own_anon + own_shmem));
	if (most == shmem) {
		add_text(words->summary, ", filled by tmpfs and shared memory (shmem)");
		add_text(words->reading,
			 "Files on a tmpfs, /dev/shm too, stay charged after their writer has gone. ");
		if (is_machine)
			set_text(words->advice, "Delete what is left on tmpfs and in System V segments (df "
						"-t tmpfs, ipcs -m).");
		else
			set_text(words->advice, "Delete what is left on tmpfs, or %s.", otherwise);
	} else if (most == others) {
		add_text(words->summary, ", filled by other processes");
		set_text(words->advice, "Run fewer or smaller processes there, or %s.", otherwise);
	} else if (most == usage->kernel) {
		add_text(words->summary, ", filled by kernel memory");
		add_text(words->reading,
			 "Open files, pipes and threads take that, and no process's size shows it. ");
		set_text(words->advice, "See in %s which kind grows, and close or end what holds it.",
			 is_machine ? "slabtop and /proc/meminfo" : "that cgroup's memory.stat");
	} else {
		add_text(words->summary, ", filled by file pages that could not be reclaimed");
		set_text(words->advice, "Lock or dirty fewer file pages, or %s.", otherwise);
	}
	return true;
}

struct label filler_label(const struct filler *filler)
{
	struct label label;

	if (filler->processes)
		set_text(label.text, "%s %s processes", COUNT(filler->processes), filler->comm);
	else if (filler->pid)
		set_text(label.text, "%s[%u]", filler->comm, filler->pid);
	else
		set_text(label.text, "%s", filler->comm);
	return label;
}

bool describe_bystander(struct finding *finding, const char *otherwise)
{
	const struct filling *filling = &finding->filling;
	const struct filler *culprit = filling->by;
	struct words *words = &finding->words;
	struct label name = filler_label(culprit);

	if (!filling->passed_over)
		return false;
	add_text(words->summary, ", filled by %s with %s", name.text, BYTES(culprit->bytes));
	if (filling->keeper[0])
		add_text(words->summary, ", mostly kept by %s", filling->keeper);
	add_text(words->reading, "The victim was a bystander. ");
	if (filling->passed_over == SPARED_EXEMPT)
		add_text(words->reading,
			 "The kernel passed over %s, whose oom_score_adj of -1000 exempts it. ", name.text);
	else if (filling->passed_over == SPARED_BY_SCORE_ADJ)
		add_text(words->reading,
			 "The kernel passed over %s, whose oom_score_adj is %d against the victim's %d. ",
			 name.text, culprit->score_adj, filling->victim_score_adj);
	else if (filling->passed_over == SPARED_NOT_ALLOCATING)
		add_text(words->reading, "vm.oom_kill_allocating_task is set, so the kernel took whoever "
					 "asked for memory last. ");
	else if (culprit->processes)
		add_text(words->reading, "The kernel weighs each process alone, and does not add up the %s. ",
			 name.text);
	else
		add_text(words->reading,
			 "It had stayed level while %s gained %s, but the kernel takes the biggest. ",
			 name.text, BYTES(culprit->gained));
	if (culprit->processes)
		set_text(words->advice,
			 "Run fewer %s processes at once, or give them a memory limit of their own.",
			 culprit->comm);
	else if (filling->keeper[0])
		set_text(words->advice, "Bound what %s stores in %s, or give that a memory limit of its own.",
			 filling->keeper, culprit->comm);
	else
		set_text(words->advice,
			 "Find out why %s takes so much, and give it a memory limit of its own; or %s.",
			 culprit->comm, otherwise);
	/* What is unknown of the victim's own memory is beside the point. */
	finding->gaps &= GAP_INFERRED_LIMIT | GAP_NO_REPORT | GAP_CUT_SHORT | GAP_NOT_RUNNING;
	return true;
}

void add_cgroup(struct sheet *sheet, uint64_t limit, const char *cgroup, const struct cgroup_usage *usage)
{
	if (cgroup[0] && !limit)
		sheet_row(sheet, "Limit", "on cgroup %s", cgroup);
	else if (cgroup[0])
		sheet_row(sheet, "Limit", "%s on cgroup %s", BYTES(limit), cgroup);
	if (usage->known)
		sheet_row(sheet, "Filled by", "%s anonymous, %s tmpfs and shared, %s files, %s kernel",
			  BYTES(usage->anon), BYTES(usage->shmem), BYTES(usage->file), BYTES(usage->kernel));
}

void add_filling_rows(struct sheet *sheet, const struct finding *finding)
{
	const struct filling *filling = &finding->filling;
	bool is_alone = !filling->by[1].bytes && filling->by->pid == finding->process.pid;

	for (size_t i = 0;
	     i < SHOWN_FILLERS && filling->by[i].bytes && !is_alone && !finding_is_from_log(finding); i++) {
		const struct filler *filler = &filling->by[i];

		sheet_row(sheet, i ? "" : "Processes", "%s   %s%s", BYTES(filler->bytes),
			  filler_label(filler).text,
			  filler->gained < filler->bytes / 10 || filler->gained > filler->bytes / 10 * 9
				  ? ""
				  : figure_format(", %s of it new", BYTES(filler->gained)).text);
	}
	if (filling->passed_over || filling->mechanism == MECHANISM_SOCKETS)
		return;
	if (filling->mechanism && filling->mechanism != MECHANISM_SHMEM)
		sheet_sites(sheet, &finding->sites);
	else
		add_memory_rows(sheet, finding);
}
