/* Words for what the kernel's OOM killer did. */
#include "user/words/pressure/pressure.h"

#define SHOWN_TASKS 3

/* For what no statistics of processes or cgroups would show. */
static bool blame_the_machine(const struct oom_evidence *oom, struct words *words)
{
	const struct cgroup_usage *usage = &oom->usage;
	uint64_t most = larger(oom->extras.huge_pages, oom->extras.unaccounted);

	if (most <= larger(usage->anon, larger(usage->shmem, usage->kernel)) || !oom->extras.ram ||
	    percent(most, oom->extras.ram) < CULPRIT_PERCENT)
		return false;
	if (most == oom->extras.huge_pages) {
		add_text(words->summary, ", much of it set aside as huge pages");
		set_text(words->advice, "Lower vm.nr_hugepages to what is really used.");
	} else {
		add_text(words->summary, ", filled by memory that the report does not account for");
		set_text(words->advice, "Look for a driver that holds it: a GPU's, a balloon, ZFS's cache, "
					"or network buffers.");
	}
	return true;
}

static void describe_machine_limit(struct finding *finding, struct words *words)
{
	const struct oom_evidence *oom = &finding->oom;
	bool ran_out = finding->cause == CAUSE_GLOBAL && !oom->extras.much_free;

	add_text(words->summary, ran_out ? ": the whole machine ran out of memory" : "");
	if (!ran_out ||
	    !(describe_mechanism(finding, ADD_MEMORY) ||
	      (oom->usage.known && blame_the_machine(oom, words)) ||
	      describe_bystander(finding, ADD_MEMORY) ||
	      (oom->usage.known && oom->extras.ram && oom->anon + oom->shmem < oom->extras.ram / 2 &&
	       blame_the_rest(&oom->usage, oom->extras.ram, oom->anon, oom->shmem, oom->extras.victim_swapped,
			      true, words))))
		advise_using_less(finding, ADD_MEMORY);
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
	if (finding->process.pid && !oom->bystander && !finding->filling.passed_over && biggest->pid &&
	    biggest->pid != finding->process.pid && oom->extras.has_sizes &&
	    biggest->resident / 2 > oom->anon + oom->file + oom->shmem)
		add_text(words->reading, "%s[%u] held more, %s, and was spared. ", biggest->comm,
			 biggest->pid, BYTES(biggest->resident));
}

static void describe_victim(struct finding *finding, struct words *words)
{
	const struct oom_evidence *oom = &finding->oom;

	if (is_impersonal(finding)) {
		set_text(words->summary,
			 oom->extras.nobody_killable ? "The OOM killer found no process that it may kill"
			 : oom->extras.panicked	     ? "The kernel panicked in place of an OOM kill"
						     : "The OOM killer was invoked");
	} else if (oom->extras.nobody_killable) {
		set_text(words->summary, "is stuck, with no process that the OOM killer may kill,");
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
		describe_mechanism(finding, RAISE_CGROUP_LIMIT) ||
		describe_bystander(finding, RAISE_CGROUP_LIMIT) ||
		describe_oversized_heap(&oom->setting, oom->limit, words) ||
		(oom->usage.known && oom->extras.has_sizes && oom->anon + oom->shmem < oom->limit / 2 &&
		 blame_the_rest(&oom->usage, oom->limit, oom->anon, oom->shmem, oom->extras.swapped, false,
				words));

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
	bool is_stuck = oom->extras.nobody_killable && !oom->extras.panicked;

	describe_victim(finding, words);
	if (is_stuck)
		add_text(
			words->reading,
			"Every process there is exempt (oom_score_adj -1000) or is dying already, or none is "
			"left and files on a tmpfs hold the memory. Until some is freed, a process that "
			"needs "
			"a page hangs or is refused. ");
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
		describe_machine_limit(finding, words);
	}
	if (finding_is_from_log(finding))
		read_logged_kill(finding, words);
	if (is_stuck) {
		if (finding->filling.mechanism != MECHANISM_SHMEM)
			set_text(words->advice,
				 "End a process there yourself, or %s; then raise the oom_score_adj of what "
				 "may be killed.",
				 RAISE_CGROUP_LIMIT);
		else
			set_text(words->advice, "Delete what is left on tmpfs, or %s.", RAISE_CGROUP_LIMIT);
	}
	if (oom->bystander)
		add_text(words->reading,
			 "Another process was chosen, and memory.oom.group took this one with it. ");
	else if (oom->whole_group)
		add_text(words->reading,
			 "memory.oom.group is set, so every process of the group is killed. ");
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
	if (finding_is_from_log(finding))
		add_tasks(sheet, &oom->extras);
	add_filling_rows(sheet, finding);
	if (trigger->comm[0] && (!trigger->host_pid || trigger->host_pid != finding->process.host_pid))
		sheet_row(sheet, "Trigger", "%s asked for the memory that was not there", LABEL(trigger));
	else if (finding->stack)
		sheet_row(sheet, "Trigger", "itself, in %s",
			  backtrace_line(finding->stack, SIZE_MAX, false).text);
}

const struct kind_words oom_kill_words = {describe_oom_kill, add_oom_kill_rows};
