/* The ways in which processes come, change and go. */
#include <linux/sched.h>
#include <spawn.h>
#include <sys/prctl.h>

#include "cue.h"

#define SELF "/proc/self/exe"

NAMED void crash_here(void)
{
	poke(NULL);
}

static int crash(void)
{
	crash_here();
	return BROKEN;
}

static int succeed(void)
{
	return 0;
}

static int name_and_leave(void)
{
	return prctl(PR_SET_NAME, "stormer");
}

__attribute__((noreturn)) static void become(const char *program, const char *scenario)
{
	execl(program, program, scenario, NULL);
	_exit(BROKEN);
}

/* That many forks, and as many spawns, eight at a time. */
static int storms(void)
{
	for (size_t i = 0; i < number_argument(0); i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(name_and_leave());
		REQUIRE(child > 0 && posix_spawn(&child, SELF, NULL, NULL,
						 (char *[]){"spawned", "name_and_leave", NULL}, NULL) == 0);
		while (i % 4 == 3 && wait(NULL) > 0)
			continue;
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* Execs itself that many times, and then crashes. */
static int exec_chain(void)
{
	char left[32];

	if (!number_argument(0))
		return crash();
	(void)snprintf(left, sizeof(left), "%zu", number_argument(0) - 1);
	execl(SELF, "chain", "exec_chain", left, NULL);
	return BROKEN;
}

NAMED char *map_in_child(void)
{
	return must_map(64 * MIB, RW, ANON);
}

NAMED void unmap_in_child(char *block)
{
	REQUIRE(munmap(block, 64 * MIB) == 0);
}

/* NOLINTBEGIN(clang-analyzer-*fork): what a child does to its parent's memory is the point */
static int vfork_unmaps(void)
{
	static char *volatile block;

	if (vfork() == 0) {
		block = map_in_child();
		unmap_in_child(block);
		become(SELF, "succeed");
	}
	REQUIRE(wait(NULL) > 0);
	poke(block + MIB);
	return BROKEN;
}
/* NOLINTEND(clang-analyzer-*fork) */

static void *exec_argument(void *unused)
{
	become(scenario_arguments[0], scenario_arguments[1]);
}

/* PROGRAM SCENARIO */
static int exec_from_thread(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, exec_argument, NULL) == 0);
	return pause();
}

/* Crashes once the file "go" is there. */
static int crash_on_cue(void)
{
	give_cue("waiting");
	await_cue("go");
	return crash();
}

/* Three children have one pid in turn: the first and the last crash. Only in a guest or a pid namespace. */
static int reuse_pid(void)
{
	static const char *const names[] = {"first", "second", "third"};
	pid_t pid = 0;

	for (int i = 0; i < 3; i++) {
		struct clone_args same = {
			.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};

		pid = i ? (pid_t)syscall(SYS_clone3, &same, sizeof(same)) : fork();
		if (pid == 0) {
			REQUIRE(prctl(PR_SET_NAME, names[i]) == 0);
			_exit(i == 1 ? 0 : crash());
		}
		REQUIRE(pid > 0 && wait(NULL) == pid);
	}
	return 0;
}

static int reuse_pid_in_flood(void)
{
	give_cue("waiting");
	await_cue("go");
	fill_ring();
	return reuse_pid();
}

/* PROGRAM SCENARIO */
static int exec_in_flood(void)
{
	give_cue("waiting");
	await_cue("go");
	fill_ring();
	become(scenario_arguments[0], scenario_arguments[1]);
}

/* Leaves a child behind, which crashes once the file "crash" is there. */
static int orphan_in_flood(void)
{
	give_cue("waiting");
	await_cue("go");
	fill_ring();
	if (fork())
		return 0;
	await_cue("crash");
	return crash();
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(succeed),	 SCENARIO(name_and_leave),  SCENARIO(storms),
		SCENARIO(exec_chain),	 SCENARIO(vfork_unmaps),    SCENARIO(exec_from_thread),
		SCENARIO(crash_on_cue),	 SCENARIO(reuse_pid),	    SCENARIO(reuse_pid_in_flood),
		SCENARIO(exec_in_flood), SCENARIO(orphan_in_flood), {0},
	};

	return run_scenario(table, argv);
}
