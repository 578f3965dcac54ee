/* The limits that a new task or a new program meets: copy_process() and load_elf_binary(). */
#include "user/diagnose/limit/refusal/checks.h"

#include <sched.h>

/* Once the numbers have wrapped round, those below this are not given out again. */
#define RESERVED_PIDS 300

/* How many may have ended between the refusal and the probe. */
#define LENIENT_TASKS 4
#define LENIENT_TASKS_PERCENT 5

/* The dynamic loader, the vDSO and the first of the stack, which are mapped beside the program. */
#define LOADER_BYTES (512 * KIB)

static bool is_full(const struct checks *checks, struct quota quota)
{
	uint64_t slack =
		checks->lenient ? larger(LENIENT_TASKS, quota.limit / 100 * LENIENT_TASKS_PERCENT) : 0;

	return quota.limit != UNLIMITED && add_capped(quota.used, slack) >= quota.limit;
}

static void name_path(const struct checks *checks, char name[PATH_SIZE])
{
	text_clean(name, PATH_SIZE, checks->failure->path ?: "", PATH_SIZE);
}

static void check_task_limits(struct checks *checks)
{
	const struct task_quotas *tasks = &checks->obstacles->tasks;

	if (is_full(checks, tasks->user))
		fails(checks, CAUSE_RLIMIT_NPROC, tasks->user.used, tasks->user.limit);
	if (is_full(checks, tasks->machine))
		fails_at_setting(checks, CAUSE_PIDS_LIMIT, "kernel.threads-max", tasks->machine);
	if (is_full(checks, tasks->cgroup) &&
	    fails_at_setting(checks, CAUSE_PIDS_LIMIT, "pids.max", tasks->cgroup))
		name_path(checks, checks->finding->limit.cgroup);
	/* The kernel tries this before the cgroup. It comes last here, as how many low numbers are free is
	 * unknown. */
	if (!checks->failed &&
	    is_full(checks, (struct quota){add_capped(tasks->pids.used, RESERVED_PIDS), tasks->pids.limit}))
		fails_at_setting(checks, CAUSE_PIDS_LIMIT, "kernel.pid_max", tasks->pids);
}

/* What is left once every limit has been ruled out. Under strict overcommit that cannot be done for sure. */
static void check_kernel_memory(struct checks *checks)
{
	if (!checks->lenient || checks->failed || checks->machine->overcommit_mode == OVERCOMMIT_STRICT)
		return;
	fails_without_amounts(checks, CAUSE_KERNEL_MEMORY);
	name_path(checks, checks->finding->limit.cgroup);
}

/* Each mapping is promised anew, one at a time. */
static void check_copy(struct checks *checks)
{
	const struct survey *all = &checks->failure->range;
	uint64_t promised = all->complete ? all->promised : checks->usage->data;
	bool one_counts =
		checks->machine->overcommit_mode == OVERCOMMIT_GUESS && (all->complete || !checks->lenient);

	checks->finding->limit.requested = one_counts ? all->largest_promise : promised;
	check_commit(checks, checks->finding->limit.requested);
	if (checks->finding->cause != CAUSE_OVERCOMMIT)
		checks->finding->limit.requested = 0;
}

void check_fork(struct checks *checks)
{
	if (checks->request->error == EAGAIN)
		check_task_limits(checks);
	if (checks->request->error != ENOMEM)
		return;
	/* Whatever else there is, no fork can succeed there. */
	if (checks->obstacles->tasks.init_has_died) {
		fails_without_amounts(checks, CAUSE_PIDS_LIMIT);
		return;
	}
	if (!(checks->request->flags & CLONE_VM))
		check_copy(checks);
	check_kernel_memory(checks);
}

/* The address space is the new program's by now, and has what was mapped before the failure. */
static void check_program(struct checks *checks)
{
	const struct program_size *program = &checks->failure->program;
	unsigned error = checks->request->error;

	name_path(checks, checks->finding->limit.file);
	checks->finding->limit.requested = program->bytes;
	if ((error == ENOMEM || error == EINVAL) && check_oversize(checks, 0, program->bytes))
		return;
	/* A stack that cannot grow gives EFAULT. */
	if (error == ENOMEM || error == EFAULT)
		check_rlimits(checks, add_capped(program->bytes, checks->lenient ? LOADER_BYTES : 0), 0);
	if (error != ENOMEM)
		return;
	check_rlimit_data(checks, add_capped(program->writable, checks->lenient ? LOADER_BYTES : 0));
	check_commit(checks, program->writable);
}

void check_execve(struct checks *checks)
{
	const struct quota *user = &checks->obstacles->tasks.user;

	if (exec_was_fatal(checks->request)) {
		check_program(checks);
	} else if (checks->request->error == ENOMEM) {
		/* The first page of its stack. */
		check_commit(checks, PAGE_BYTES);
		check_kernel_memory(checks);
	} else if (checks->request->error == EAGAIN && user->used > user->limit) {
		fails(checks, CAUSE_RLIMIT_NPROC, user->used, user->limit);
	}
}
