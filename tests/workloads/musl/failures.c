/* For musl, whose functions have no unwind tables. A comment "at NAME" marks a line that a test expects. */
#include <assert.h>

#include "../scenario.h"

/* In library.c, which is a shared library unless the program is static. */
void borrow_block(void);
void take_turns(void);

static void *volatile kept;
static volatile size_t length = 1000;

NAMED int leak_by_mmap(void)
{
	set_limit(RLIMIT_AS, 200 * MIB);
	while (mmap(NULL, MIB, RW, ANON, -1, 0) != MAP_FAILED) /* at leak_by_mmap */
		;
	return 1;
}

NAMED int leak_large(void)
{
	set_limit(RLIMIT_AS, 200 * MIB);
	while ((kept = malloc(MIB))) /* at leak_large */
		;
	return 1;
}

NAMED int leak_small(void)
{
	set_limit(RLIMIT_AS, 40 * MIB);
	while ((kept = calloc(1, 200))) /* at leak_small */
		;
	return 1;
}

NAMED void parse_request(int request)
{
	for (int i = 0; i < 64; i++) {
		if (!(kept = malloc(200)))
			exit(1);
		memset(kept, request | 1, 200);
		free(kept);
	}
}

NAMED int keep_records(void)
{
	set_limit(RLIMIT_AS, 60 * MIB);
	for (int request = 0;; request++) {
		parse_request(request);
		if (!(kept = malloc(200)))
			return 1;
		memset(kept, request | 1, 200);
	}
}

NAMED int grow_block(void)
{
	set_limit(RLIMIT_AS, 200 * MIB);
	for (size_t size = MIB; (kept = realloc(kept, size)); size *= 2) /* at grow_block */
		;
	return 1;
}

NAMED int use_after_unmap(void)
{
	char *block = must_map(MIB, RW, ANON);

	munmap(block, MIB); /* at munmap */
	memset(block, 1, length); /* at memset */
	return 0;
}

NAMED int use_after_free(void)
{
	static char copy[1000];

	kept = malloc(MIB);
	free(kept); /* at free */
	memcpy(copy, kept, length); /* at memcpy */
	return copy[0];
}

NAMED int write_protected(void)
{
	char *block = must_map(PAGE, RW, ANON);

	mprotect(block, PAGE, PROT_READ); /* at mprotect */
	return snprintf(block, PAGE, "%zu", length) < 0; /* at snprintf */
}

NAMED int free_twice(void)
{
	kept = malloc(40);
	free(kept);
	free(kept); /* at free_twice */
	return 0;
}

NAMED int raises(void)
{
	return raise(SIGSEGV) + 1; /* at raises */
}

NAMED int aborts(void)
{
	/* Leaves return addresses on the stack, for a scan to stumble on. */
	borrow_block();
	abort(); /* at aborts */
}

NAMED int asserts(void)
{
	assert(!length); /* at asserts */
	return 0;
}

NAMED int compare_badly(const void *a, const void *b)
{
	return *(const int *)kept;
}

NAMED int sorts(void)
{
	int numbers[] = {3, 1, 2, 5, 4};

	qsort(numbers, 5, sizeof(*numbers), compare_badly); /* at sorts */
	return numbers[0];
}

NAMED void abort_on_signal(int number)
{
	abort();
}

NAMED void *measure_nothing(void *unused)
{
	length = strlen(kept); /* at measure_nothing */
	return NULL;
}

static int handles_in_thread(void)
{
	pthread_t thread;

	REQUIRE(signal(SIGSEGV, abort_on_signal) != SIG_ERR);
	REQUIRE(pthread_create(&thread, NULL, measure_nothing, NULL) == 0);
	return pthread_join(thread, NULL);
}

NAMED int touches(void)
{
	char *block = must_map(96 * MIB, RW, ANON);

	memset(block, 1, 64 * MIB + length); /* at fills */
	memcpy(block + 65 * MIB, block, 30 * MIB + length); /* at copies */
	/* As an OOM daemon would, so that the report says who touched the memory. */
	return system("printf earlyoom >/proc/self/comm; kill -9 $PPID");
}

static int two_callers(void)
{
	set_limit(RLIMIT_AS, 400 * MIB);
	take_turns();
	return 1;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(leak_by_mmap),
		SCENARIO(leak_large),
		SCENARIO(leak_small),
		SCENARIO(keep_records),
		SCENARIO(grow_block),
		SCENARIO(use_after_unmap),
		SCENARIO(use_after_free),
		SCENARIO(write_protected),
		SCENARIO(free_twice),
		SCENARIO(raises),
		SCENARIO(aborts),
		SCENARIO(asserts),
		SCENARIO(sorts),
		SCENARIO(handles_in_thread),
		SCENARIO(two_callers),
		SCENARIO(touches),
		{0},
	};

	return run_scenario(table, argv);
}
