/* Each limit, reached the way that programs in public bug reports reached it. */
#include <sys/sysinfo.h>

#include "scenario.h"

#define NOBODY 65534

static size_t max_map_count(void)
{
	char text[32] = "";

	REQUIRE(read(open("/proc/sys/vm/max_map_count", O_RDONLY), text, sizeof(text) - 1) > 0);
	return strtoul(text, NULL, 10);
}

/* Room for more than the limit, at one mapping a page. */
static char *splittable(int prot)
{
	return must_map((2 * max_map_count() + 9000) * PAGE, prot, ANON | MAP_NORESERVE);
}

NAMED int decommit(char *page)
{
	return mmap(page, PAGE, PROT_NONE, ANON | MAP_FIXED, -1, 0) != MAP_FAILED;
}

NAMED int purge(char *page)
{
	return munmap(page, PAGE) == 0;
}

NAMED int advise(char *page)
{
	return madvise(page, PAGE, MADV_DONTDUMP) == 0;
}

static int split_until_refused(int (*split)(char *page))
{
	for (char *page = splittable(RW) + PAGE; split(page); page += 2 * PAGE)
		continue;
	return 0;
}

static int jemalloc_fixed(void)
{
	return split_until_refused(decommit);
}

static int jemalloc_munmap(void)
{
	return split_until_refused(purge);
}

static int madvise_splits(void)
{
	return split_until_refused(advise);
}

/* Neighbours differ in protection, so none merge. */
NAMED char *commit_or_null(size_t turn)
{
	char *memory = mmap(NULL, PAGE, turn % 2 ? PROT_READ : RW, ANON | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int dotnet(void)
{
	size_t turn = 0;

	while (commit_or_null(turn))
		turn++;
	poke(commit_or_null(turn) + 0x440);
	return BROKEN;
}

static int mremap_count(void)
{
	char *block = must_map(2 * PAGE, RW, ANON), *last = NULL;

	for (size_t turn = 0, count = max_map_count(); turn < count; turn++)
		last = commit_or_null(turn) ?: last;
	/* Three short of the limit, where mmap works again. */
	REQUIRE(munmap(last, 4 * PAGE) == 0);
	REQUIRE(mremap(block, PAGE, MIB, MREMAP_MAYMOVE) == MAP_FAILED);
	return 0;
}

/* Printing the message needs a mapping too. */
static int asserts(void)
{
	for (char *page = splittable(PROT_NONE);; page += 2 * PAGE)
		if (mprotect(page, PAGE, RW))
			break;
	while (commit_or_null(0) && commit_or_null(1))
		continue;
	abort();
}

static int node(void)
{
	set_limit(RLIMIT_AS, 2 * GIB);
	return mmap(NULL, sizeof(long) == 8 ? 10 * GIB : 2 * GIB, PROT_NONE, ANON | MAP_NORESERVE, -1, 0) ==
	       MAP_FAILED;
}

NAMED int map_arena(char *reserved)
{
	return mmap(reserved, 64 * MIB, RW, ANON | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static int go(void)
{
	set_limit(RLIMIT_DATA, 64 * MIB);
	REQUIRE(map_arena(must_map(64 * MIB, PROT_NONE, ANON)));
	REQUIRE(mmap(NULL, 256 << 10, RW, ANON, -1, 0) == MAP_FAILED);
	return 0;
}

static int mprotect_data(void)
{
	set_limit(RLIMIT_DATA, 64 * MIB);
	REQUIRE(mprotect(must_map(128 * MIB, PROT_NONE, ANON), 128 * MIB, RW) != 0);
	return 0;
}

static int brk_data(void)
{
	set_limit(RLIMIT_DATA, 32 * MIB);
	while ((intptr_t)sbrk(MIB) != -1)
		continue;
	return 0;
}

static int mremap_as(void)
{
	set_limit(RLIMIT_AS, 256 * MIB);
	REQUIRE(mremap(must_map(MIB, RW, ANON), MIB, 512 * MIB, MREMAP_MAYMOVE) == MAP_FAILED);
	return 0;
}

NAMED int attach(int segment)
{
	return (intptr_t)shmat(segment, NULL, 0) != -1;
}

static int shmat_as(void)
{
	int segment = shmget(IPC_PRIVATE, 8 * MIB, 0600);

	REQUIRE(attach(segment) && shmctl(segment, IPC_RMID, NULL) == 0);
	set_limit(RLIMIT_AS, 256 * MIB);
	while (attach(segment))
		continue;
	return 0;
}

static int safetensors(void)
{
	struct sysinfo machine;
	int file = memfd_create("model.safetensors", 0);

	REQUIRE(sysinfo(&machine) == 0);

	size_t size = 2 * (machine.totalram + machine.totalswap) * machine.mem_unit;

	REQUIRE(ftruncate(file, (off_t)size) == 0);
	REQUIRE(mmap(NULL, size, RW, MAP_PRIVATE, file, 0) == MAP_FAILED);
	return 0;
}

NAMED int map_chunk(void)
{
	return mmap(NULL, 32 * MIB, RW, ANON, -1, 0) != MAP_FAILED;
}

static int chunks(void)
{
	while (map_chunk())
		continue;
	return 0;
}

NAMED void map_texture(void)
{
	int file = memfd_create("texture", 0);

	REQUIRE(ftruncate(file, 64 * MIB) == 0 &&
		mmap(NULL, 64 * MIB, RW, MAP_SHARED, file, 0) != MAP_FAILED);
}

/* 32-bit. */
static int proton(void)
{
	for (int i = 0; i < 6; i++)
		map_texture();
	return chunks();
}

/* 32-bit. */
static int bbolt(void)
{
	for (uintptr_t i = 1; i < 8; i++)
		(void)mmap((void *)(i * 512 * MIB), PAGE, PROT_READ, ANON | MAP_FIXED_NOREPLACE, -1, 0);
	REQUIRE(mmap(NULL, GIB, PROT_READ, ANON, -1, 0) == MAP_FAILED);
	return 0;
}

NAMED int map_low(void)
{
	return mmap(NULL, 16 * MIB, PROT_READ, ANON | MAP_32BIT, -1, 0) != MAP_FAILED;
}

static int map_32bit(void)
{
	(void)must_map(2 * GIB, PROT_NONE, ANON);
	while (map_low())
		continue;
	return 0;
}

static int oversize(void)
{
	REQUIRE(mmap(NULL, -PAGE, PROT_NONE, ANON, -1, 0) == MAP_FAILED);
	return 0;
}

NAMED void map_above_break(void)
{
	char *above = (char *)sbrk(0) + 4 * PAGE;

	REQUIRE(mmap(above - (uintptr_t)above % PAGE, PAGE, PROT_READ, ANON | MAP_FIXED_NOREPLACE, -1, 0) !=
		MAP_FAILED);
}

static int heap_blocked(void)
{
	map_above_break();
	REQUIRE((intptr_t)sbrk(MIB) == -1);
	return 0;
}

static int dynamorio(void)
{
	(void)heap_blocked();
	poke(NULL);
	return BROKEN;
}

static void limit_locking(rlim_t bytes)
{
	set_limit(RLIMIT_MEMLOCK, bytes);
	REQUIRE(geteuid() != 0 || setuid(NOBODY) == 0);
}

NAMED int lock_secret(void)
{
	return mlock(must_map(4 * PAGE, RW, ANON), 4 * PAGE) == 0;
}

static int mlock_limit(void)
{
	limit_locking(16 * PAGE);
	while (lock_secret())
		continue;
	return 0;
}

static int mlock_forbidden(void)
{
	limit_locking(0);
	return lock_secret() ? BROKEN : 0;
}

static int mlockall_limit(void)
{
	limit_locking(16 * PAGE);
	return mlockall(MCL_CURRENT) ? 0 : BROKEN;
}

static int mlock_inaccessible(void)
{
	limit_locking(16 * PAGE);
	return mlock(must_map(16 * PAGE, PROT_NONE, ANON), 16 * PAGE) && errno == ENOMEM ? 0 : BROKEN;
}

/* As under Valgrind: only brk is held to the soft limit. */
static int soft_data_zero(void)
{
	REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){0, 512 * MIB}) == 0);
	set_limit(RLIMIT_AS, 256 * MIB);
	REQUIRE(sbrk(PAGE) == (void *)-1 && must_map(64 * MIB, RW, ANON));
	return mmap(NULL, 300 * MIB, RW, ANON, -1, 0) == MAP_FAILED ? 0 : BROKEN;
}

/* With five-level paging, a high hint opens far more than the usual 128 TiB. */
static int high_addresses(void)
{
	size_t usual = (size_t)(128ULL << 40);

	if (mmap((void *)(2 * usual), 2 * usual, PROT_NONE, ANON | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		return 77;
	set_limit(RLIMIT_DATA, 64 * MIB);
	return mmap((void *)(8 * usual), GIB, RW, ANON | MAP_FIXED, -1, 0) == MAP_FAILED ? 0 : BROKEN;
}

static int map_locked(void)
{
	limit_locking(16 * PAGE);
	return mmap(NULL, MIB, RW, ANON | MAP_LOCKED, -1, 0) == MAP_FAILED ? 0 : BROKEN;
}

static int hugetlb(void)
{
	return mmap(NULL, sizeof(long) == 8 ? 1024 * GIB : GIB, RW, ANON | MAP_HUGETLB, -1, 0) == MAP_FAILED
		       ? 0
		       : BROKEN;
}

static int hole(void)
{
	char *heap = must_map(8 * PAGE, RW, ANON);

	REQUIRE(purge(heap + 3 * PAGE));
	if (mprotect(heap, 8 * PAGE, PROT_READ))
		abort();
	return BROKEN;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(jemalloc_fixed),
		SCENARIO(jemalloc_munmap),
		SCENARIO(madvise_splits),
		SCENARIO(dotnet),
		SCENARIO(mremap_count),
		SCENARIO(node),
		SCENARIO(go),
		SCENARIO(mprotect_data),
		SCENARIO(brk_data),
		SCENARIO(mremap_as),
		SCENARIO(shmat_as),
		SCENARIO(safetensors),
		SCENARIO(chunks),
		SCENARIO(proton),
		SCENARIO(bbolt),
		SCENARIO(map_32bit),
		SCENARIO(oversize),
		SCENARIO(heap_blocked),
		SCENARIO(dynamorio),
		SCENARIO(mlock_limit),
		SCENARIO(mlock_forbidden),
		SCENARIO(mlockall_limit),
		SCENARIO(mlock_inaccessible),
		SCENARIO(soft_data_zero),
		SCENARIO(high_addresses),
		SCENARIO(map_locked),
		SCENARIO(hugetlb),
		SCENARIO(hole),
		SCENARIO(asserts),
		{0},
	};

	return run_scenario(table, argv);
}
