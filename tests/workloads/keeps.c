/* keeps SCENARIO MIB: grows by so much, among far more that is freed. A comment marks the line that keeps it.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cue.h"

#define MESSAGE (12 * PAGE)
#define RECORD 240
#define TEMPORARIES 8

static size_t goal;
static __thread void *volatile kept;
static volatile unsigned checksum;

NAMED void digest(const unsigned char *bytes, size_t size)
{
	unsigned hash = 5381;

	for (size_t i = 0; i < size; i++)
		hash = hash * 33 + bytes[i];
	checksum = hash;
}

NAMED void parse(size_t request)
{
	unsigned char *parts[TEMPORARIES];

	for (size_t i = 0; i < TEMPORARIES; i++)
		parts[i] = memset(malloc(RECORD), (int)(request + i), RECORD);
	for (size_t i = 0; i < TEMPORARIES; i++) {
		digest(parts[i], RECORD);
		free(parts[i]);
	}
}

NAMED void remember(size_t request)
{
	kept = memset(malloc(RECORD), (int)request, RECORD); // at remember
}

NAMED void *serve(void *share)
{
	for (size_t request = 0; request < goal / (size_t)share / RECORD; request++) {
		parse(request);
		remember(request);
	}
	return NULL;
}

static int small(void)
{
	serve((void *)1);
	return 0;
}

static int threads(void)
{
	pthread_t workers[3];

	for (size_t i = 0; i < 3; i++)
		REQUIRE(pthread_create(&workers[i], NULL, serve, (void *)3) == 0);
	for (size_t i = 0; i < 3; i++)
		REQUIRE(pthread_join(workers[i], NULL) == 0);
	return 0;
}

static int forked(void)
{
	for (int i = 0; i < 2; i++)
		if (fork() == 0)
			_exit(small());
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* It has grown before the trace, and goes on for ever. */
static int attached(void)
{
	(void)small();
	give_cue("waiting");
	await_cue("go");
	(void)small();
	give_cue("grown");
	for (size_t request = 0;; request++) {
		parse(request);
		remember(request);
	}
}

/* Some 4 MiB a second, for as long as someone looks at it. */
static int steady(void)
{
	for (size_t request = 0; request < goal / RECORD; request++) {
		parse(request);
		remember(request);
		if (request % 100 == 0)
			(void)usleep(5000);
	}
	return 0;
}

static bool can_set_watchpoint(void)
{
	struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
					.size = sizeof(event),
					.bp_type = HW_BREAKPOINT_W,
					.bp_addr = PAGE,
					.bp_len = 8,
					.exclude_kernel = 1};

	return close((int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0)) == 0;
}

/* Once memtrace is stopped, it writes every word ahead of the heap's edge far more often than any allowance.
 */
static int busy_edge(void)
{
	char *pool = must_map(2 * goal, RW, ANON);
	size_t used = 0;

	give_cue("waiting");
	await_cue("go");
	for (; used < goal && access("stopped", F_OK); used += PAGE) {
		memset(pool + used, 1, PAGE);
		REQUIRE(can_set_watchpoint());
		if (used == goal / 8)
			give_cue("grown");
		(void)usleep(50);
	}
	await_cue("stopped");
	for (int pass = 0; pass < 30000; pass++)
		digest(memset(pool + used - MIB / 4, pass, MIB / 2), 1);
	return 0;
}

static int tidy(void)
{
	void *head = NULL;

	for (size_t request = 0; request < goal / RECORD; request++) {
		parse(request);
		remember(request);
		*(void **)kept = head;
		head = kept;
	}
	for (void *next; head; head = next) {
		next = *(void **)head;
		free(head);
	}
	return 0;
}

NAMED void receive(int source)
{
	kept = malloc(4000);
	REQUIRE(read(source, kept, 4000) == 4000); // at receive
}

static int by_kernel(void)
{
	int source = open("/dev/urandom", O_RDONLY);

	for (size_t request = 0; request < goal / 4000; request++) {
		for (int i = 0; i < 10; i++)
			parse(request);
		receive(source);
	}
	return 0;
}

NAMED void keep_frame(void)
{
	kept = malloc(2 * MIB); // at keep_frame
	memset(kept, 1, 2 * MIB);
}

static int blocks(void)
{
	for (size_t frame = 0; frame < goal / (2 * MIB); frame++) {
		for (size_t request = 0; request < 3000; request++)
			parse(request);
		keep_frame();
	}
	return 0;
}

/* A pool of its own, over slabs that are each a block of malloc's. Freed records are used first. */
static void **free_records;

NAMED void *take_record(void)
{
	static char *slab, *slab_end;
	void **record = free_records;

	if (record) {
		free_records = *record;
		return record;
	}
	if (slab + RECORD > slab_end)
		slab_end = (slab = malloc(MIB)) + MIB;
	return (slab += RECORD) - RECORD;
}

NAMED void borrow_record(size_t request, int turn)
{
	void **record = memset(take_record(), (int)request + turn, RECORD);

	for (int i = 0; i < TEMPORARIES / 2; i++)
		digest((void *)record, RECORD);
	*record = free_records;
	free_records = record;
}

static int own_pool(void)
{
	for (size_t request = 0; request < goal / RECORD; request++) {
		borrow_record(request, 1);
		borrow_record(request, 2);
		kept = memset(take_record(), (int)request, RECORD); // at own_pool
	}
	return 0;
}

/* What is left of each buffer pins a hole that is just too small for the next. */
static int fragments(void)
{
	char *buffer = malloc(MESSAGE);

	for (size_t i = 0; i < goal / MESSAGE; i++) {
		char *next = memset(malloc(MESSAGE), (int)i, MESSAGE);

		for (int pass = 0; pass < 8; pass++)
			digest((void *)next, MESSAGE);
		kept = realloc(buffer, 16);
		buffer = next;
	}
	free(buffer);
	return 0;
}

NAMED void reserve(void)
{
	kept = memset(malloc(8 * RECORD + 64), 1, 16);
}

/* What it keeps still has the bytes of what was freed there. */
static int unfilled(void)
{
	for (size_t request = 0; request < goal / (8 * RECORD); request++) {
		for (int i = 0; i < 4; i++) {
			unsigned char *text = memset(malloc(7 * RECORD), (int)request, 7 * RECORD);

			digest(text, 7 * RECORD);
			digest(text, 7 * RECORD);
			free(text);
		}
		reserve();
	}
	return 0;
}

static int healthy(void)
{
	static void *cache[40000];
	size_t slots = sizeof(cache) / sizeof(*cache);

	for (size_t request = 0; request < 3 * goal / RECORD; request++) {
		parse(request);
		free(cache[request % slots]);
		remember(request);
		cache[request % slots] = kept;
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(small),     SCENARIO(steady),
		SCENARIO(threads),   SCENARIO(forked),
		SCENARIO(attached),  SCENARIO(tidy),
		SCENARIO(by_kernel), SCENARIO(blocks),
		SCENARIO(own_pool),  SCENARIO(fragments),
		SCENARIO(healthy),   SCENARIO(unfilled),
		SCENARIO(busy_edge), {0},
	};

	REQUIRE(argc == 3);
	goal = strtoul(argv[2], NULL, 10) * MIB;
	return run_scenario(table, argv);
}
