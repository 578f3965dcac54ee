/* Programs whose holders are easy to misread. */
#include "scenario.h"

static void *volatile kept;
static pthread_barrier_t started;

static void *allocate_a_little(void *unused)
{
	kept = malloc(100);
	pthread_barrier_wait(&started);
	pause();
	return NULL;
}

static void *free_first(void *block)
{
	free(block);
	pthread_barrier_wait(&started);
	pause();
	return NULL;
}

/* The first call of each thread reserves 64 MiB, whatever it asks for. */
static int many_threads(void)
{
	pthread_t thread;

	pthread_barrier_init(&started, NULL, 2);
	set_limit(RLIMIT_AS, 900 * MIB);
	for (int i = 0; !pthread_create(&thread, NULL, i % 2 ? free_first : allocate_a_little, malloc(1));
	     i++)
		pthread_barrier_wait(&started);
	abort();
}

NAMED void *fill_arena(void *unused)
{
	for (;;) {
		char *block = malloc(60000);

		if (!block)
			abort();
		kept = block;
	}
}

/* A thread's heap grows by the same reservations, and these are in use. */
static int leaking_thread(void)
{
	pthread_t thread;

	set_limit(RLIMIT_AS, 400 * MIB);
	REQUIRE(pthread_create(&thread, NULL, fill_arena, NULL) == 0);
	return pthread_join(thread, NULL);
}

/* As jemalloc does, it asks for half as much each time that it is refused. */
static int asks_for_less(void)
{
	set_limit(RLIMIT_AS, 400 * MIB);
	for (size_t size = 256 * MIB; size >= MIB;)
		size /= mmap(NULL, size, RW, ANON, -1, 0) == MAP_FAILED ? 2 : 1;
	abort();
}

NAMED char *map_dictionary(void)
{
	return must_map(160 * MIB, RW, ANON);
}

/* As xz does: it is far from the limit when a large request fails, and tidies up. */
static int tidies_up(void)
{
	set_limit(RLIMIT_AS, 500 * MIB);

	char *dictionary = map_dictionary();

	REQUIRE(mmap(NULL, 512 * MIB, RW, ANON, -1, 0) == MAP_FAILED);
	munmap(dictionary, 160 * MIB);
	return 1;
}

/* The kernel makes one mapping of the three. */
static int zero_and_neighbours(void)
{
	for (volatile int i = 0; i < 3; i++)
		must_map(40 * MIB, RW, ANON);
	REQUIRE(mmap(NULL, 50 * MIB, RW, MAP_PRIVATE, open("/dev/zero", O_RDWR), 0) != MAP_FAILED);
	return 0;
}

static int maps_size(void)
{
	poke(mmap(NULL, number_argument(0), RW, ANON, -1, 0));
	return 0;
}

static int reserves_size(void)
{
	poke(mmap(NULL, number_argument(0), PROT_NONE, ANON | MAP_NORESERVE, -1, 0));
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(many_threads),	       SCENARIO(leaking_thread),
		SCENARIO(asks_for_less),       SCENARIO(tidies_up),
		SCENARIO(zero_and_neighbours), SCENARIO(maps_size),
		SCENARIO(reserves_size),       {0},
	};

	return run_scenario(table, argv);
}
