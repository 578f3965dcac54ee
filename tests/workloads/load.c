/* More than memtrace can hear: storms of failures, floods of calls, and crowds that die at once. */
#include <alloca.h>
#include <sched.h>
#include <sys/prctl.h>

#include "cue.h"

#define MOST_THREADS 64
#define REFUSED (32 * MIB)

static pthread_barrier_t start_line;

NAMED void hold_pool(void)
{
	(void)must_map(480 * MIB, PROT_NONE, ANON);
}

/* The probes tell sites apart by their stack pointers too. */
NAMED char *ask_too_much(size_t site)
{
	volatile char *padding = alloca(16 * site + 1);

	*padding = 0;
	return mmap(NULL, REFUSED, RW, ANON, -1, 0) == MAP_FAILED ? NULL : (_exit(BROKEN), NULL);
}

static void *fail_every_third_call(void *unused)
{
	size_t rounds = number_argument(1), sites = number_argument(2);

	(void)pthread_barrier_wait(&start_line);
	for (size_t round = 0; round < rounds; round++) {
		flood(1);
		(void)ask_too_much(round % sites);
	}
	return NULL;
}

NAMED void use_unchecked(void)
{
	poke(ask_too_much(0));
}

/* THREADS ROUNDS SITES: fails THREADS * ROUNDS + 1 times, and crashes of the last. */
static int failing_calls(void)
{
	size_t count = number_argument(0);
	pthread_t threads[MOST_THREADS];
	pthread_attr_t small;

	REQUIRE(count <= MOST_THREADS && pthread_barrier_init(&start_line, NULL, count) == 0);
	REQUIRE(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 32 * PAGE) == 0);
	set_limit(RLIMIT_AS, 512 * MIB);
	hold_pool();
	for (size_t i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], &small, fail_every_third_call, NULL) == 0);
	for (size_t i = 0; i < count; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	use_unchecked();
	return BROKEN;
}

static volatile int is_over;

static void mprotect_in_vain(void)
{
	REQUIRE(mprotect((void *)PAGE, PAGE, PROT_READ) < 0);
}

static void *call_until_over(void *calls)
{
	for (; !is_over; ++*(size_t *)calls)
		mprotect_in_vain();
	return NULL;
}

/* A real-time thread breaks in that often on another's calls, with the same one. Prints how many both made.
 */
static int preempting(void)
{
	size_t rounds = number_argument(0), calls = 0;
	pthread_t other;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
	REQUIRE(pthread_create(&other, NULL, call_until_over, &calls) == 0);
	REQUIRE(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
	for (size_t round = 0; round < rounds; round++) {
		(void)usleep(1000);
		mprotect_in_vain();
	}
	is_over = 1;
	REQUIRE(pthread_join(other, NULL) == 0);
	return printf("%zu\n", rounds + calls) < 0;
}

/* Its stack is as long as the longest that is copied. */
NAMED void die_deep(char *address)
{
	volatile char frame[10 * PAGE];

	for (size_t at = 0; at < sizeof(frame); at += PAGE)
		frame[at] = 0;
	poke(address);
}

static void gather_and_die(size_t count)
{
	char *read_only = must_map(PAGE, PROT_READ, ANON), name[32], byte;
	FILE *roll = fopen("roll", "we");
	int gate[2];

	REQUIRE(roll && pipe(gate) == 0);
	for (size_t i = 0; i < count; i++) {
		pid_t child = fork();

		(void)snprintf(name, sizeof(name), "victim%zu", i);
		if (child == 0) {
			REQUIRE(prctl(PR_SET_NAME, name) == 0 && close(gate[1]) == 0 &&
				read(gate[0], &byte, 1) == 0);
			die_deep(i % 2 ? read_only : NULL);
		}
		REQUIRE(child > 0);
		(void)fprintf(roll, "%d %s %s\n", child, name, i % 2 ? "protection" : "null_pointer");
	}
	REQUIRE(fclose(roll) == 0 && close(gate[1]) == 0);
	while (wait(NULL) > 0)
		continue;
}

/* That many children crash at once. The file "roll" has the pid, name and cause of each. */
static int crowd(void)
{
	give_cue("waiting");
	await_cue("go");
	gather_and_die(number_argument(0));
	return 0;
}

static int crowd_after_flood(void)
{
	give_cue("waiting");
	await_cue("go");
	fill_ring();
	gather_and_die(number_argument(0));
	return 0;
}

NAMED char *hold_early(void)
{
	return must_map(300 * MIB, PROT_NONE, ANON);
}

NAMED void hold_late(void)
{
	(void)must_map(100 * MIB, PROT_READ, ANON);
}

static void flood_and_die(void)
{
	do {
		flood(FLOOD_ROUNDS);
		give_cue("flooded");
	} while (access("enough", F_OK));
	fill_ring();
	die_deep(NULL);
}

/* Gives its memory back behind a child's flood, and makes no other call until one fails at its limit. */
static int release_in_flood(void)
{
	await_cue("hold");
	hold_late();

	char *early = hold_early();

	give_cue("waiting");
	await_cue("go");
	if (fork() == 0)
		flood_and_die();
	REQUIRE(wait(NULL) > 0 && munmap(early, 300 * MIB) == 0);
	give_cue("quiet");
	await_cue("fail");
	set_limit(RLIMIT_AS, 112 * MIB);
	use_unchecked();
	return BROKEN;
}

NAMED void commit_all(void)
{
	for (size_t size = 64 * MIB; size >= PAGE; size /= 2)
		while (mmap(NULL, size, RW, ANON, -1, 0) != MAP_FAILED)
			continue;
}

/* Under strict overcommit: for ten seconds, takes all that the kernel will give it. */
static int exhaust_commit(void)
{
	for (int i = 0; i < 100; i++) {
		commit_all();
		usleep(100000);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(failing_calls),
		SCENARIO(crowd),
		SCENARIO(exhaust_commit),
		SCENARIO(crowd_after_flood),
		SCENARIO(release_in_flood),
		SCENARIO(preempting),
		{0},
	};

	return run_scenario(table, argv);
}
