/* A workload is a table of small programs, chosen by the first argument. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#define PAGE ((size_t)getpagesize())
#else
#define PAGE ((size_t)4096)
#endif
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define RW (PROT_READ | PROT_WRITE)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

/* A function that a report is expected to name. */
#define NAMED __attribute__((noinline)) static

/* The status of a scenario that could not set its scene, which no test expects. */
#define BROKEN 99

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), _exit(BROKEN)))

struct scenario {
	const char *name;
	int (*run)(void);
};

#define SCENARIO(name)                                                                                       \
	{                                                                                                    \
#name, name                                                                                  \
	}

static char **scenario_arguments;

static inline size_t number_argument(int index)
{
	REQUIRE(scenario_arguments[index]);
	return strtoul(scenario_arguments[index], NULL, 0);
}

static inline char *must_map(size_t size, int prot, int flags)
{
	char *memory = mmap(NULL, size, prot, flags, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static inline void set_limit(int resource, rlim_t value)
{
	REQUIRE(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

/* The compiler must not see that the pointer is bad. */
static inline void poke(void *address)
{
	void *volatile hidden = address;

	*(volatile char *)hidden = 1;
}

static inline int run_scenario(const struct scenario *table, char **argv)
{
	scenario_arguments = argv + 2;
	for (; argv[1] && table->name; table++)
		if (strcmp(table->name, argv[1]) == 0)
			return table->run();
	(void)fputs("no such scenario\n", stderr);
	return BROKEN;
}
