/* Words for what a shortage of RAM leads to: OOM kills and thrashing. */
#include "user/words/parts.h"

#define RAISE_CGROUP_LIMIT "raise that cgroup's memory.max (the container's memory limit)"
#define ADD_MEMORY "give the machine more, or the largest services a memory limit"

/* The least share of a limit that can be said to have filled it. */
#define CULPRIT_PERCENT 33

#define SHOWN_TASKS 3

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

/* For a cgroup of which the process held less than half. Returns whether something else filled it. */
static bool blame_the_rest(const struct cgroup_usage *usage, uint64_t whole, uint64_t own_anon,
			   uint64_t own_shmem, uint64_t swapped, struct words *words)
{
	uint64_t others = subtract_capped(usage->anon, own_anon),
		 shmem = subtract_capped(usage->shmem, own_shmem);
	uint64_t most = larger(larger(others, shmem), larger(usage->kernel, usage->file));

	/* What is in swap may be the process's too. */
	if (most <= own_anon + own_shmem + swapped || percent(most, whole) < CULPRIT_PERCENT)
		return false;
	add_text(words->reading, "Only %s of it is its own. ", BYTES(own_anon + own_shmem));
	if (most == shmem) {
		add_text(words->summary, ", filled by tmpfs and shared memory (shmem)");
		add_text(words->reading,
			 "Files on a tmpfs, /dev/shm too, stay charged after their writer has gone. ");
		set_text(words->advice, "Delete what is left on tmpfs, or %s.", RAISE_CGROUP_LIMIT);
	} else if (most == others) {
		add_text(words->summary, ", filled by other processes");
		set_text(words->advice, "Run fewer or smaller processes there, or %s.", RAISE_CGROUP_LIMIT);
	} else if (most == usage->kernel) {
		add_text(words->summary, ", filled by kernel memory");
		set_text(words->advice, "Look in its memory.stat for sockets, page tables or slab, or %s.",
			 RAISE_CGROUP_LIMIT);
	} else {
		add_text(words->summary, ", filled by file pages that could not be reclaimed");
		set_text(words->advice, "Lock or dirty fewer file pages, or %s.", RAISE_CGROUP_LIMIT);
	}
	return true;
}

/* For a machine of which processes' own memory was the lesser part. */
static void blame_the_machine(const struct oom_evidence *oom, struct words *words)
{
	const struct cgroup_usage *usage = &oom->usage;
	uint64_t most = larger(larger(usage->shmem, usage->kernel),
			       larger(oom->extras.huge_pages, oom->extras.unaccounted));

	if (most <= usage->anon || !oom->extras.ram || percent(most, oom->extras.ram) < CULPRIT_PERCENT)
		return;
	if (most == usage->shmem) {
		add_text(words->summary, ", filled by tmpfs and shared memory (shmem)");
		set_text(words->advice,
			 "Delete what is left on tmpfs and in System V segments (df -t tmpfs, ipcs -m).");
	} else if (most == usage->kernel) {
		add_text(words->summary, ", filled by kernel memory");
		set_text(words->advice,
			 "Look with slabtop and in /proc/meminfo for the slab or page tables that grow.");
	} else if (most == oom->extras.huge_pages) {
		add_text(words->summary, ", much of it set aside as huge pages");
		set_text(words->advice, "Lower vm.nr_hugepages to what is really used.");
	} else {
		add_text(words->summary, ", filled by memory that the report does not account for");
		set_text(words->advice, "Look for a driver that holds it: a GPU's, a balloon, ZFS's cache, "
					"or network buffers.");
	}
}

static void read_logged_kill(struct finding *finding, struct words *words)
{
	const struct oom_evidence *oom = &finding->oom;
	const struct oom_task *biggest = oom->extras.biggest;

	if (oom->extras.by_request) {
		add_text(words->summary, ", on request (SysRq f)");
		set_text(words->advice, "Find out who asked for it; memory need not have been short.");
	} else if (oom->extras.much_free) {
		add_text(words->summary, ", though %s of RAM was free", BYTES(oom->extras.free));
		add_text(words->reading,
			 "The request could use only a part of the memory: some NUMA nodes, a low "
			 "zone as on a 32-bit kernel, or pages that lie together. ");
		set_text(words->advice, "See in the report's lines for each node and zone which one ran out; "
					"more RAM may not help.");
	} else if (finding->cause == CAUSE_UNKNOWN) {
		set_text(words->advice, "Find the whole report in the kernel log: it says whether a cgroup "
					"or the machine ran out.");
	}
	if (oom->extras.panicked)
		add_text(words->reading, oom->extras.nobody_killable
						 ? "The kernel then panicked. "
						 : "vm.panic_on_oom is set, so it stopped the machine and "
						   "killed no process. ");
	if (finding->process.pid && !oom->bystander && biggest->pid && biggest->pid != finding->process.pid &&
	    oom->extras.has_sizes && biggest->resident / 2 > oom->anon + oom->file + oom->shmem)
		add_text(words->reading, "%s[%u] held more, %s, and was spared. ", biggest->comm,
			 biggest->pid, BYTES(biggest->resident));
	if (finding->cause == CAUSE_GLOBAL && oom->usage.known && !oom->extras.much_free)
		blame_the_machine(oom, words);
}

static void describe_victim(struct finding *finding, struct words *words)
{
	const struct oom_evidence *oom = &finding->oom;

	if (is_impersonal(finding)) {
		set_text(words->summary,
			 oom->extras.nobody_killable ? "The OOM killer found no process that it may kill"
			 : oom->extras.panicked	     ? "The kernel panicked in place of an OOM kill"
						     : "The OOM killer was invoked");
	} else if (oom->cut_short || oom->extras.already_exiting) {
		set_text(words->summary, "was chosen by the OOM killer");
		if (oom->extras.already_exiting)
			set_text(words->reading, "It was already exiting, so the kernel did not kill it. ");
	} else {
		set_text(words->summary, "was killed by the OOM killer");
		set_text(words->reading, "It did not segfault: the kernel sent it signal 9 to free memory. ");
	}
}

static void describe_cgroup_limit(struct finding *finding, struct words *words)
{
	static const char *const counters[CGROUP_COUNTERS] = {"memory", "memory and swap", "kernel memory"};
	const struct oom_evidence *oom = &finding->oom;
	const char *own_cgroup = finding->process.cgroup;
	bool ancestor = own_cgroup && oom->limit_cgroup[0] && strcmp(own_cgroup, oom->limit_cgroup) != 0 &&
			starts_with(own_cgroup, oom->limit_cgroup);

	add_text(words->summary, " at %s %s limit",
		 ancestor		  ? "a parent cgroup's"
		 : is_impersonal(finding) ? "a cgroup's"
					  : "its cgroup's",
		 counters[oom->extras.counter]);
	if (oom->limit)
		add_text(words->summary, " of %s", BYTES(oom->limit));
	if (oom->extras.counter == COUNTER_KERNEL_MEMORY) {
		set_text(words->advice, "Raise or lift that cgroup's memory.kmem.limit_in_bytes.");
		return;
	}

	bool is_told =
		describe_oversized_heap(&oom->setting, oom->limit, words) ||
		(oom->usage.known && oom->extras.has_sizes && oom->anon + oom->shmem < oom->limit / 2 &&
		 blame_the_rest(&oom->usage, oom->limit, oom->anon, oom->shmem, oom->extras.swapped, words));

	if (oom->extras.counter == COUNTER_MEMORY_AND_SWAP) {
		if (oom->extras.swapped)
			add_text(words->reading, "%s of the cgroup's memory was in swap. ",
				 BYTES(oom->extras.swapped));
		advise_using_less(finding, "raise that cgroup's memory.memsw.limit_in_bytes");
	} else if (!is_told) {
		advise_using_less(finding, RAISE_CGROUP_LIMIT);
	}
}

static void describe_oom_kill(struct finding *finding, struct words *words)
{
	const struct oom_evidence *oom = &finding->oom;

	describe_victim(finding, words);
	if (finding->cause == CAUSE_CGROUP) {
		describe_cgroup_limit(finding, words);
	} else if (finding->cause == CAUSE_CPUSET || finding->cause == CAUSE_MEMPOLICY) {
		add_text(words->summary, ": the NUMA nodes that its %s allows ran out of memory",
			 finding->cause == CAUSE_CPUSET ? "cpuset" : "memory policy");
		add_text(words->reading, "Other nodes may have had plenty%s. ",
			 finding_is_from_log(finding) && !finding->certain
				 ? ""
				 : ", though the kernel log says global_oom");
		advise_using_less(
			finding,
			"allow more nodes (cpuset.mems, or numactl --preferred in place of --membind)");
	} else {
		add_text(words->summary, finding->cause == CAUSE_GLOBAL && !oom->extras.much_free
						 ? ": the whole machine ran out of memory"
						 : "");
		advise_using_less(finding, ADD_MEMORY);
	}
	if (finding_is_from_log(finding))
		read_logged_kill(finding, words);
	if (oom->bystander)
		add_text(words->reading,
			 "Another process was chosen, and memory.oom.group took this one with it. ");
	else if (oom->whole_group)
		add_text(words->reading,
			 "memory.oom.group is set, so every process of the group is killed. ");
}

void describe_filling_cgroup(struct finding *finding, struct words *words)
{
	const struct limit_evidence *limit = &finding->limit;

	set_text(words->summary, "is in a cgroup that has used %u%% of its memory limit of %s",
		 percent(limit->used, limit->limit), BYTES(limit->limit));
	set_text(words->reading, "That counts only what the kernel cannot take back, and no page cache. At "
				 "the limit the OOM killer steps in. ");
	if (!describe_oversized_heap(&limit->setting, limit->limit, words) &&
	    !(limit->cgroup_usage.known && limit->usage.resident < limit->used / 2 &&
	      blame_the_rest(&limit->cgroup_usage, limit->used, limit->usage.resident, 0, 0, words)))
		advise_using_less(finding, RAISE_CGROUP_LIMIT);
	describe_time_left(limit, words);
}

static void describe_thrashing(struct finding *finding, struct words *words)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;

	if (thrashing->limit)
		set_text(words->summary, "is thrashing at its cgroup's memory limit of %s",
			 BYTES(thrashing->limit));
	else
		set_text(words->summary, "is thrashing: the machine is short of memory");
	set_text(words->reading,
		 "The pages that it needs are evicted and read back over and over. Since some can always be "
		 "evicted, the OOM killer may never step in. ");
	advise_using_less(finding, thrashing->limit ? RAISE_CGROUP_LIMIT : ADD_MEMORY);
}

static void add_cgroup(struct sheet *sheet, uint64_t limit, const char *cgroup,
		       const struct cgroup_usage *usage)
{
	if (cgroup[0] && !limit)
		sheet_row(sheet, "Limit", "on cgroup %s", cgroup);
	else if (cgroup[0])
		sheet_row(sheet, "Limit", "%s on cgroup %s", BYTES(limit), cgroup);
	if (usage->known)
		sheet_row(sheet, "Filled by", "%s anonymous, %s tmpfs and shared, %s files, %s kernel",
			  BYTES(usage->anon), BYTES(usage->shmem), BYTES(usage->file), BYTES(usage->kernel));
}

void add_filling_cgroup_rows(struct sheet *sheet, const struct finding *finding)
{
	add_cgroup(sheet, finding->limit.limit, finding->limit.cgroup, &finding->limit.cgroup_usage);
	add_memory_rows(sheet, finding);
}

static void add_thrashing_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;

	add_cgroup(sheet, thrashing->limit, thrashing->limit_cgroup, &thrashing->usage);
	sheet_row(sheet, "Stalled", "%u%% of the last %s, on %s major faults a second",
		  thrashing->stalled_percent,
		  thrashing->watched_ns ? DURATION(thrashing->watched_ns) : "few seconds",
		  COUNT(thrashing->major_faults_per_second));
	sheet_row(sheet, "", "in %s", backtrace_line(finding->stack, SIZE_MAX, false).text);
	add_memory_rows(sheet, finding);
}

static void add_tasks(struct sheet *sheet, const struct oom_report_extras *extras)
{
	char row[512] = "";

	for (size_t i = 0; i < smaller(extras->task_count, SHOWN_TASKS); i++)
		add_text(row, "%s%s[%u] %s", i ? ", " : "", extras->biggest[i].comm, extras->biggest[i].pid,
			 BYTES(extras->biggest[i].resident));
	if (extras->task_count > SHOWN_TASKS)
		add_text(row, ", of %s tasks", COUNT(extras->task_count));
	sheet_prose(sheet, "Biggest", row);
}

static void add_oom_kill_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct oom_evidence *oom = &finding->oom;
	const struct identity *trigger = &oom->trigger;
	const char *cgroup = finding->process.cgroup;

	if (cgroup && cgroup[1] && finding_is_from_log(finding) && !finding->workload.container_id[0] &&
	    strcmp(cgroup, oom->limit_cgroup) != 0)
		sheet_row(sheet, "Cgroup", "%s", cgroup);
	if (!oom->limit_cgroup[0] && oom->limit && finding->cause != CAUSE_CGROUP)
		sheet_row(sheet, "Limit", "%s of RAM and swap%s", BYTES(oom->limit),
			  finding->cause == CAUSE_CPUSET || finding->cause == CAUSE_MEMPOLICY
				  ? " on those nodes"
				  : "");
	add_cgroup(sheet, oom->limit, oom->limit_cgroup, &oom->usage);
	if (oom->usage.known && percent(oom->extras.huge_pages + oom->extras.unaccounted, oom->limit) >= 10)
		sheet_row(sheet, "", "%s huge pages, %s unaccounted for", BYTES(oom->extras.huge_pages),
			  BYTES(oom->extras.unaccounted));
	if (oom->extras.has_sizes)
		sheet_row(sheet, "Victim", "%s anonymous, %s files, %s shared", BYTES(oom->anon),
			  BYTES(oom->file), BYTES(oom->shmem));
	add_tasks(sheet, &oom->extras);
	add_memory_rows(sheet, finding);
	if (trigger->comm[0] && (!trigger->host_pid || trigger->host_pid != finding->process.host_pid))
		sheet_row(sheet, "Trigger", "%s asked for the memory that was not there", LABEL(trigger));
	else if (finding->stack)
		sheet_row(sheet, "Trigger", "itself, in %s",
			  backtrace_line(finding->stack, SIZE_MAX, false).text);
}

const struct kind_words oom_kill_words = {describe_oom_kill, add_oom_kill_rows};
const struct kind_words thrashing_words = {describe_thrashing, add_thrashing_rows};
