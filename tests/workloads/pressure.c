/* Ways to fill RAM. These run in the guests. Sizes are in MiB. */
#include <linux/mempolicy.h>

#include "scenario.h"

NAMED char *reserve_pool(size_t size, int advice)
{
	char *pool = must_map(size + 2 * MIB, RW, ANON | MAP_NORESERVE);

	(void)madvise(pool, size + 2 * MIB, advice);
	return pool + (-(uintptr_t)pool & (2 * MIB - 1));
}

static inline __attribute__((always_inline)) void fill(volatile char *pool, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		pool[at] = 1;
}

NAMED void fill_pool(char *pool, size_t size)
{
	fill(pool, size);
}

NAMED void fill_scratch(char *pool, size_t size)
{
	fill(pool, size);
}

NAMED void fill_huge_pages(char *pool, size_t size)
{
	fill(pool, size);
}

NAMED void read_into(char *pool, size_t size)
{
	REQUIRE(read(open("/dev/zero", O_RDONLY), pool, size) > 0);
}

static int touch(void)
{
	size_t size = number_argument(0) * MIB;

	fill_pool(reserve_pool(size, MADV_NOHUGEPAGE), size);
	return 0;
}

/* Or it would thrash on its own code for minutes first. */
static int touch_unevictable(void)
{
	REQUIRE(mlockall(MCL_CURRENT) == 0);
	return touch();
}

static int touch_and_stay(void)
{
	(void)touch();
	REQUIRE(close(creat("waiting", 0644)) == 0);
	return (int)sleep(100);
}

/* That many MiB, one each so many milliseconds; then it stays. */
static int creep(void)
{
	char *pool = reserve_pool(number_argument(0) * MIB, MADV_NOHUGEPAGE);

	for (size_t i = 0; i < number_argument(0); i++) {
		fill_pool(pool + i * MIB, MIB);
		usleep(number_argument(1) * 1000);
	}
	REQUIRE(close(creat("waiting", 0644)) == 0);
	return (int)sleep(600);
}

/* Holds that many MiB, moves into the cgroup whose cgroup.procs is named, and grows by 4 MiB more. */
static int move(void)
{
	(void)touch();
	REQUIRE(write(open(scenario_arguments[1], O_WRONLY), "0", 1) == 1);
	fill_scratch(reserve_pool(4 * MIB, MADV_NOHUGEPAGE), 4 * MIB);
	REQUIRE(close(creat("waiting", 0644)) == 0);
	return (int)sleep(100);
}

/* For a 128 MiB cgroup: most faults are the scratch's, which is given back, and few are the huge pages'. */
static int mixed(void)
{
	char *scratch = reserve_pool(64 * MIB, MADV_NOHUGEPAGE);

	fill_scratch(scratch, 64 * MIB);
	REQUIRE(madvise(scratch, 32 * MIB, MADV_DONTNEED) == 0 && munmap(scratch + 32 * MIB, 32 * MIB) == 0);
	fill_huge_pages(reserve_pool(70 * MIB, MADV_HUGEPAGE), 70 * MIB);
	read_into(reserve_pool(36 * MIB, MADV_NOHUGEPAGE), 36 * MIB);
	fill_pool(reserve_pool(GIB, MADV_NOHUGEPAGE), GIB);
	return BROKEN;
}

static int bound_to_node_1(void)
{
	unsigned long nodes = 1 << 1;

	REQUIRE(syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 8 * sizeof(nodes)) == 0);
	return touch();
}

/* Reads a mapped file from end to end, a number of times. */
static int scan(void)
{
	int file = open(scenario_arguments[0], O_RDONLY);
	size_t size = lseek(file, 0, SEEK_END);
	volatile char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);

	REQUIRE(memory != MAP_FAILED && madvise((char *)memory, size, MADV_RANDOM) == 0);
	for (size_t left = number_argument(1); left; left--)
		for (size_t at = 0; at < size; at += PAGE)
			(void)memory[at];
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(touch),
		SCENARIO(touch_unevictable),
		SCENARIO(touch_and_stay),
		SCENARIO(creep),
		SCENARIO(move),
		SCENARIO(mixed),
		SCENARIO(bound_to_node_1),
		SCENARIO(scan),
		{0},
	};

	return run_scenario(table, argv);
}
