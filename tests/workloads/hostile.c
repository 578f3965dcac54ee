/* Deaths that lead memtrace to a file or a name that the test has tampered with. */
#include <sys/prctl.h>

#include "scenario.h"

#define JIT_ADDRESS ((void *)0x10000000)

NAMED void secret_function(void)
{
	poke((void *)8);
}

static int null(void)
{
	secret_function();
	return BROKEN;
}

static void await_file(const char *path)
{
	while (path && access(path, F_OK))
		usleep(20000);
}

/* Leaves the perf map to the test. Zeros are an x86 instruction that writes through a register. */
static int jit(void)
{
	await_file(scenario_arguments[0]);
	REQUIRE(mmap(JIT_ADDRESS, PAGE, RW | PROT_EXEC, ANON | MAP_FIXED, -1, 0) == JIT_ADDRESS);
	return ((int (*)(void))memcpy(JIT_ADDRESS, "\x31\xc0", 2))();
}

/* The kernel allows that if it was started through the dynamic loader. */
static int truncate_self(void)
{
	REQUIRE(truncate(scenario_arguments[0], 0) == 0);
	return BROKEN;
}

static void *crash_under_name(void *name)
{
	REQUIRE(prctl(PR_SET_NAME, name) == 0);
	secret_function();
	return NULL;
}

/* Maps a file, comes near a limit so that the textfile names it, and dies on a thread with a name of its own.
 */
static int named(void)
{
	pthread_t thread;

	REQUIRE(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(scenario_arguments[0], O_RDONLY), 0) !=
		MAP_FAILED);
	set_limit(RLIMIT_AS, 1 * GIB);
	(void)must_map(900 * MIB, PROT_NONE, ANON);
	await_file("go");
	REQUIRE(pthread_create(&thread, NULL, crash_under_name, scenario_arguments[1]) == 0);
	(void)pthread_join(thread, NULL);
	return BROKEN;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(null), SCENARIO(jit), SCENARIO(truncate_self), SCENARIO(named), {0},
	};

	return run_scenario(table, argv);
}
