/* Words for a fork that was refused. */
#include "user/words/refusal/refusal.h"

#include <sched.h>

static void name_task_limit(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;

	if (limit->cause == CAUSE_RLIMIT_NPROC)
		add_text(words->summary,
			 "its user is at the limit of %s processes and threads (RLIMIT_NPROC, ulimit -u)",
			 COUNT(evidence->limit));
	else if (is_setting(limit, "pids.max"))
		add_text(words->summary, "its cgroup is at its limit of %s processes and threads (pids.max)",
			 COUNT(evidence->limit));
	else if (is_setting(limit, "kernel.threads-max"))
		add_text(words->summary,
			 "the machine is at its limit of %s processes and threads (kernel.threads-max)",
			 COUNT(evidence->limit));
	else if (is_setting(limit, "kernel.pid_max"))
		add_text(words->summary, "out of process ids (kernel.pid_max is %s)", COUNT(evidence->limit));
	else
		add_text(words->summary, "the init of its new pid namespace has exited");
	add_text(words->summary, ", not out of memory");
}

static void advise_on_dead_init(struct words *words)
{
	add_text(words->reading,
		 "The first child after unshare or setns is a pid namespace's init. Once that has gone, "
		 "the kernel answers every fork into the namespace with ENOMEM. ");
	set_text(words->advice, "Keep that first child alive, and fork from it: unshare --pid needs --fork.");
}

static void advise_on_task_limit(const struct finding *limit, struct finding *told)
{
	const struct limit_evidence *evidence = &limit->limit;
	struct words *words = &told->words;
	const char *fewer = evidence->request.flags & CLONE_THREAD ? "Start fewer threads"
								   : "Run fewer processes and threads";

	if (!evidence->has_amounts) {
		advise_on_dead_init(words);
		return;
	}
	if (evidence->request.call == CALL_EXECVE)
		add_text(words->reading, "It changed to a user who was over the limit, which the kernel "
					 "refuses only at execve. ");
	else if (evidence->request.flags & CLONE_THREAD)
		add_text(words->reading, "It was starting a thread. ");
	if (limit->cause == CAUSE_RLIMIT_NPROC)
		add_text(words->reading,
			 "Every thread of that user counts, in other programs and containers too. ");
	add_text(words->reading, "A child that has exited counts until it is waited for. ");
	if (limit->cause == CAUSE_RLIMIT_NPROC)
		set_text(words->advice,
			 "%s, or raise ulimit -u (LimitNPROC= in systemd, --ulimit nproc in Docker).", fewer);
	else if (is_setting(limit, "pids.max"))
		set_text(words->advice,
			 "%s, or raise pids.max (TasksMax= in systemd, --pids-limit in Docker, podPidsLimit "
			 "in Kubernetes).",
			 fewer);
	else
		set_text(words->advice,
			 "See who has the most with ps -eo nlwp,pid,comm --sort=-nlwp, or raise the sysctl "
			 "%s.",
			 evidence->setting.name);
}

static void add_task_rows(struct sheet *sheet, const struct finding *limit)
{
	const struct limit_evidence *evidence = &limit->limit;
	char whose[PATH_SIZE + 16] = "";

	if (limit->cause == CAUSE_RLIMIT_NPROC)
		set_text(whose, " by uid %u", evidence->obstacles.tasks.uid);
	else if (evidence->cgroup[0])
		set_text(whose, " in cgroup %s", evidence->cgroup);
	if (evidence->has_amounts)
		sheet_row(sheet, "Used", "%s of %s tasks%s", COUNT(evidence->used), COUNT(evidence->limit),
			  whose);
}

const struct refusal_words task_limit_words = {name_task_limit, advise_on_task_limit, add_task_rows};

static void name_copy(const struct finding *limit, struct words *words)
{
	add_text(words->summary,
		 "the kernel would not promise a child its own copy of %s (vm.overcommit_memory is %u)",
		 BYTES(limit->limit.requested), limit->limit.overcommit_mode);
}

static void advise_on_copy(const struct finding *limit, struct finding *told)
{
	const struct site *holder = dominant_site(&told->sites);
	bool is_strict = limit->limit.overcommit_mode == OVERCOMMIT_STRICT;
	struct words *words = &told->words;

	add_text(words->reading,
		 "fork needs a second promise of all private writable memory, touched or not, even if the "
		 "child only runs another program. %s",
		 is_strict ? "In strict mode all processes share one commit limit. "
			   : "No one mapping may exceed RAM plus swap, and neighbours merge into one. ");
	set_text(words->advice, "Start programs with posix_spawn or vfork, ");
	if (site_can_be_changed(holder) && !holder->grew_heap)
		add_text(words->advice, "mark what %s maps MADV_DONTFORK if the child does not need it, ",
			 SITE_NAME(holder));
	add_text(words->advice, "or %s.",
		 is_strict ? "raise vm.overcommit_ratio" : "set vm.overcommit_memory=1");
}

const struct refusal_words fork_copy_words = {name_copy, advise_on_copy, add_commit_row};

static void name_kernel_memory(const struct finding *limit, struct words *words)
{
	add_text(words->summary, "the kernel could not get memory of its own for the new %s",
		 limit->limit.request.call == CALL_EXECVE    ? "program"
		 : limit->limit.request.flags & CLONE_THREAD ? "thread"
							     : "process");
}

static void advise_on_kernel_memory(const struct finding *limit, struct finding *told)
{
	const struct limit_evidence *evidence = &limit->limit;
	struct words *words = &told->words;
	bool copies = evidence->request.call == CALL_FORK && !(evidence->request.flags & CLONE_VM);

	add_text(words->reading, "Overcommit is ruled out. %s",
		 copies ? "A fork takes a kernel stack and a copy of the page tables. " : "");
	if (evidence->cgroup[0])
		add_text(words->reading, "The kernel's memory counts against the cgroup's limit too. ");
	set_text(words->advice, "%s%s.",
		 evidence->cgroup[0]
			 ? "Raise the cgroup's memory limit (in v1 also memory.kmem.limit_in_bytes)"
			 : "Look in dmesg for a page allocation failure, which shows what was short",
		 copies ? ", or start programs with posix_spawn, which copies no page tables" : "");
}

static void add_cgroup_row(struct sheet *sheet, const struct finding *limit)
{
	if (limit->limit.cgroup[0])
		sheet_row(sheet, "Limit", "%s in cgroup %s",
			  BYTES(limit->limit.obstacles.cgroup_memory_limit), limit->limit.cgroup);
}

const struct refusal_words kernel_memory_words = {name_kernel_memory, advise_on_kernel_memory,
						  add_cgroup_row};
