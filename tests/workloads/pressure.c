/* Ways to fill RAM. These run in the guests. Sizes are in MiB. */
#include <linux/mempolicy.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>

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

/* Each read maps the shared zero page, which is free, and takes a page table, which is not. */
NAMED int scan_sparse_index(void)
{
	size_t size = 256 * GIB;
	volatile char *index = reserve_pool(size, MADV_NOHUGEPAGE);

	for (size_t at = 0; at < size; at += 2 * MIB)
		(void)index[at];
	return BROKEN;
}

NAMED int mark_buckets(void)
{
	volatile char *table = reserve_pool(GIB, MADV_HUGEPAGE);

	for (size_t at = 0; at < GIB; at += 2 * MIB)
		table[at + 4321] = 1;
	return BROKEN;
}

/* Zeros look like memory that was never used. */
NAMED int clear_buckets(void)
{
	static void *(*volatile clear)(void *, int, size_t) = memset;

	return clear(reserve_pool(GIB, MADV_HUGEPAGE), 0, GIB) ? BROKEN : 0;
}

NAMED void update_keys(volatile char *pool, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		pool[at] = 2;
}

static void fork_snapshot(const char *score_adj)
{
	int ready[2];
	char byte;

	REQUIRE(pipe(ready) == 0);
	if (fork()) {
		REQUIRE(read(ready[0], &byte, 1) == 1);
		return;
	}
	REQUIRE(prctl(PR_SET_NAME, "snapshot") == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
	REQUIRE(write(open("/proc/self/oom_score_adj", O_WRONLY), score_adj, strlen(score_adj)) > 0);
	REQUIRE(write(ready[1], "", 1) == 1);
	_exit((int)sleep(100));
}

/* 40 MiB fit in 64, until the parent rewrites what its child holds. The child's oom_score_adj picks the
 * victim. */
static int copy_on_write(void)
{
	char *keys = reserve_pool(40 * MIB, MADV_NOHUGEPAGE);

	/* Reading first gives the same kind of fault as a copy does. */
	for (volatile char *key = keys; key < keys + 40 * MIB; key += PAGE)
		*key = (char)(*key + 1);
	fork_snapshot(scenario_arguments[0]);
	update_keys(keys, 40 * MIB);
	return 0;
}

/* The same faults as a copy, with a child at hand, but each page is new. */
static int read_then_write(void)
{
	volatile char *pool = reserve_pool(GIB, MADV_NOHUGEPAGE);

	fork_snapshot("0");
	for (size_t at = 0; at < GIB; at += PAGE)
		pool[at] = (char)(pool[at] + 1);
	return BROKEN;
}

/* Leaves that many MiB unread in sockets, and then needs memory of its own. */
static int clog_sockets(void)
{
	static char datagram[60000];
	int sender = socket(AF_INET, SOCK_DGRAM, 0), room = 256 * MIB;
	int receiver = socket(AF_INET, SOCK_DGRAM, 0);
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);

	REQUIRE(setsockopt(receiver, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) == 0);
	REQUIRE(bind(receiver, &address, size) == 0 && getsockname(receiver, &address, &size) == 0);
	for (size_t sent = 0; sent < number_argument(0) * MIB; sent += sizeof(datagram))
		REQUIRE(sendto(sender, datagram, sizeof(datagram), 0, &address, size) > 0);
	fill_pool(reserve_pool(GIB, MADV_NOHUGEPAGE), GIB);
	return BROKEN;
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
		SCENARIO(scan_sparse_index),
		SCENARIO(mark_buckets),
		SCENARIO(clear_buckets),
		SCENARIO(copy_on_write),
		SCENARIO(read_then_write),
		SCENARIO(clog_sockets),
		{0},
	};

	return run_scenario(table, argv);
}
