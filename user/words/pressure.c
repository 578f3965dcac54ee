/* Words for what a shortage of RAM leads to: OOM kills, other killers, and thrashing. */
#include "user/words/words.h"

#include <signal.h>

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/stack/backtrace.h"

#define RAISE_CGROUP_LIMIT "raise that cgroup's memory.max (the container's memory limit)"
#define ADD_MEMORY "give the machine more, or the largest services a memory limit"

/* The least share of a limit that can be said to have filled it. */
#define CULPRIT_PERCENT 33

static void advise_using_less(struct finding *finding, const char *otherwise)
{
	const struct site *toucher = dominant_site(&finding->sites, false);

	if (toucher)
		set_text(finding->words.advice, "Make %s use less memory, or %s.", SITE_NAME(toucher),
			 otherwise);
	else
		set_text(finding->words.advice, "Use less memory, or %s.", otherwise);
}

/* For a cgroup of which the process held less than half. */
static void blame_the_rest(const struct cgroup_usage *usage, uint64_t whole, uint64_t own_anon,
			   uint64_t own_shmem, uint64_t swapped, struct words *words)
{
	uint64_t others = subtract_capped(usage->anon, own_anon),
		 shmem = subtract_capped(usage->shmem, own_shmem);
	uint64_t most = larger(larger(others, shmem), larger(usage->kernel, usage->file));

	/* What is in swap may be the process's too. */
	if (most <= own_anon + own_shmem + swapped || percent(most, whole) < CULPRIT_PERCENT)
		return;
	add_text(words->reading, "Only %s of it is its own. ", BYTES(own_anon + own_shmem));
	if (most == shmem) {
		add_text(words->headline, ", filled by tmpfs and shared memory (shmem)");
		add_text(words->reading,
			 "Files on a tmpfs, /dev/shm too, stay charged after their writer has gone. ");
		set_text(words->advice, "Delete what is left on tmpfs, or %s.", RAISE_CGROUP_LIMIT);
	} else if (most == others) {
		add_text(words->headline, ", filled by other processes");
		set_text(words->advice, "Run fewer or smaller processes there, or %s.", RAISE_CGROUP_LIMIT);
	} else if (most == usage->kernel) {
		add_text(words->headline, ", filled by kernel memory");
		set_text(words->advice, "Look in its memory.stat for sockets, page tables or slab, or %s.",
			 RAISE_CGROUP_LIMIT);
	} else {
		add_text(words->headline, ", filled by file pages that could not be reclaimed");
		set_text(words->advice, "Lock or dirty fewer file pages, or %s.", RAISE_CGROUP_LIMIT);
	}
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
		add_text(words->headline, ", filled by tmpfs and shared memory (shmem)");
		set_text(words->advice,
			 "Delete what is left on tmpfs and in System V segments (df -t tmpfs, ipcs -m).");
	} else if (most == usage->kernel) {
		add_text(words->headline, ", filled by kernel memory");
		set_text(words->advice,
			 "Look with slabtop and in /proc/meminfo for the slab or page tables that grow.");
	} else if (most == oom->extras.huge_pages) {
		add_text(words->headline, ", much of it set aside as huge pages");
		set_text(words->advice, "Lower vm.nr_hugepages to what is really used.");
	} else {
		add_text(words->headline, ", filled by memory that the report does not account for");
		set_text(words->advice, "Look for a driver that holds it: a GPU's, a balloon, ZFS's cache, "
					"or network buffers.");
	}
}

static void read_logged_kill(struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	const struct oom_task *biggest = oom->extras.biggest;
	struct words *words = &finding->words;

	if (oom->extras.by_request) {
		add_text(words->headline, ", on request (SysRq f)");
		set_text(words->advice, "Find out who asked for it; memory need not have been short.");
	} else if (oom->extras.much_free) {
		add_text(words->headline, ", though %s of RAM was free", BYTES(oom->extras.free));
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

static void describe_victim(struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	struct words *words = &finding->words;

	words->impersonal = !finding->process.host_pid;
	if (words->impersonal) {
		set_text(words->headline,
			 oom->extras.nobody_killable ? "The OOM killer found no process that it may kill"
			 : oom->extras.panicked	     ? "The kernel panicked in place of an OOM kill"
						     : "The OOM killer was invoked");
	} else if (oom->cut_short || oom->extras.already_exiting) {
		set_text(words->headline, "was chosen by the OOM killer");
		if (oom->extras.already_exiting)
			set_text(words->reading, "It was already exiting, so the kernel did not kill it. ");
	} else {
		set_text(words->headline, "was killed by the OOM killer");
		set_text(words->reading, "It did not segfault: the kernel sent it signal 9 to free memory. ");
	}
}

static void describe_cgroup_limit(struct finding *finding)
{
	static const char *const counters[CGROUP_COUNTERS] = {"memory", "memory and swap", "kernel memory"};
	const struct oom_evidence *oom = &finding->oom;
	const char *own_cgroup = finding->process.cgroup;
	struct words *words = &finding->words;
	bool has_sizes = !finding_is_from_log(finding) || oom->extras.has_sizes;
	bool ancestor = own_cgroup && oom->limit_cgroup[0] && strcmp(own_cgroup, oom->limit_cgroup) != 0 &&
			starts_with(own_cgroup, oom->limit_cgroup);

	add_text(words->headline, " at %s %s limit",
		 ancestor	     ? "a parent cgroup's"
		 : words->impersonal ? "a cgroup's"
				     : "its cgroup's",
		 counters[oom->extras.counter]);
	if (oom->limit)
		add_text(words->headline, " of %s", BYTES(oom->limit));
	if (oom->extras.counter == COUNTER_KERNEL_MEMORY) {
		set_text(words->advice, "Raise or lift that cgroup's memory.kmem.limit_in_bytes.");
		return;
	}
	advise_using_less(finding, RAISE_CGROUP_LIMIT);
	if (oom->usage.known && has_sizes && oom->anon + oom->shmem < oom->limit / 2)
		blame_the_rest(&oom->usage, oom->limit, oom->anon, oom->shmem, oom->extras.swapped, words);
	if (oom->extras.counter == COUNTER_MEMORY_AND_SWAP) {
		if (oom->extras.swapped)
			add_text(words->reading, "%s of the cgroup's memory was in swap. ",
				 BYTES(oom->extras.swapped));
		advise_using_less(finding, "raise that cgroup's memory.memsw.limit_in_bytes");
	}
}

void describe_oom_kill(struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	struct words *words = &finding->words;

	describe_victim(finding);
	if (finding->cause == CAUSE_CGROUP) {
		describe_cgroup_limit(finding);
	} else if (finding->cause == CAUSE_CPUSET || finding->cause == CAUSE_MEMPOLICY) {
		add_text(words->headline, ": the NUMA nodes that its %s allows ran out of memory",
			 finding->cause == CAUSE_CPUSET ? "cpuset" : "memory policy");
		add_text(words->reading, "Other nodes may have had plenty%s. ",
			 finding_is_from_log(finding) && !finding->certain
				 ? ""
				 : ", though the kernel log says global_oom");
		advise_using_less(
			finding,
			"allow more nodes (cpuset.mems, or numactl --preferred in place of --membind)");
	} else {
		add_text(words->headline, finding->cause == CAUSE_GLOBAL && !oom->extras.much_free
						  ? ": the whole machine ran out of memory"
						  : "");
		advise_using_less(finding, ADD_MEMORY);
	}
	if (finding_is_from_log(finding))
		read_logged_kill(finding);
	if (oom->bystander)
		add_text(words->reading,
			 "Another process was chosen, and memory.oom.group took this one with it. ");
	else if (oom->whole_group)
		add_text(words->reading,
			 "memory.oom.group is set, so every process of the group is killed. ");
}

void describe_filling_cgroup(struct finding *finding)
{
	const struct limit_evidence *limit = &finding->limit;
	struct words *words = &finding->words;

	set_text(words->headline, "is in a cgroup that has used %u%% of its memory limit of %s",
		 percent(limit->used, limit->limit), BYTES(limit->limit));
	set_text(words->reading, "That counts only what the kernel cannot take back, and no page cache. At "
				 "the limit the OOM killer steps in. ");
	advise_using_less(finding, RAISE_CGROUP_LIMIT);
	if (limit->cgroup_usage.known && limit->usage.resident < limit->used / 2)
		blame_the_rest(&limit->cgroup_usage, limit->used, limit->usage.resident, 0, 0, words);
	describe_time_left(limit, words);
}

void describe_killed(struct finding *finding)
{
	const struct killed_evidence *killed = &finding->killed;
	struct words *words = &finding->words;

	set_text(words->headline, "was killed by %s, with %s", LABEL(&killed->sender),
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

void describe_thrashing(struct finding *finding)
{
	const struct thrashing_evidence *thrashing = &finding->thrashing;
	struct words *words = &finding->words;

	if (thrashing->limit)
		set_text(words->headline, "is thrashing at its cgroup's memory limit of %s",
			 BYTES(thrashing->limit));
	else
		set_text(words->headline, "is thrashing: the machine is short of memory");
	set_text(words->reading,
		 "The pages that it needs are evicted and read back over and over. Since some can always be "
		 "evicted, the OOM killer may never step in. ");
	advise_using_less(finding, thrashing->limit ? RAISE_CGROUP_LIMIT : ADD_MEMORY);
}
