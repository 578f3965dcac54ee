/* scale threads|processes|mappings COUNT: has so many at once, each with some memory. Any other word does
 * nothing. */
#include "../workloads/scenario.h"

static pthread_barrier_t all_there;

NAMED void take_memory(int protection)
{
	char *memory = must_map(4 * PAGE, RW, ANON);

	poke(memory);
	REQUIRE(mprotect(memory, 4 * PAGE, protection) == 0);
}

static void *run_thread(void *unused)
{
	take_memory(RW);
	(void)pthread_barrier_wait(&all_there);
	return NULL;
}

static void with_threads(size_t count)
{
	pthread_attr_t small;

	REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 32 * PAGE) &&
		!pthread_barrier_init(&all_there, NULL, count + 1));
	for (size_t i = 0; i < count; i++)
		REQUIRE(pthread_create(&(pthread_t){0}, &small, run_thread, NULL) == 0);
	(void)pthread_barrier_wait(&all_there);
}

static void with_processes(size_t count)
{
	int ends[2];

	REQUIRE(pipe(ends) == 0);
	for (size_t i = 0; i < count; i++) {
		pid_t child = fork();

		REQUIRE(child >= 0);
		if (child)
			continue;
		take_memory(RW);
		_exit(close(ends[1]) || read(ends[0], ends, 1));
	}
	REQUIRE(close(ends[1]) == 0);
	while (wait(NULL) > 0)
		continue;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	size_t count = strtoul(argv[2], NULL, 10);

	if (strcmp(argv[1], "threads") == 0)
		with_threads(count);
	if (strcmp(argv[1], "processes") == 0)
		with_processes(count);
	/* Neighbours differ in protection, so that none merge. */
	for (size_t i = 0; strcmp(argv[1], "mappings") == 0 && i < count; i++)
		take_memory(i % 2 ? RW : PROT_READ);
	return 0;
}
