/* Patterns of calls: every kind, storms, threads, and a process to attach to. */
#include <time.h>

#include "scenario.h"

/* A size that nothing else in the process asks for. */
#define MARK (7 * PAGE)

static int every_call(void)
{
	char *memory = must_map(MARK, RW, ANON);
	int segment = shmget(IPC_PRIVATE, MARK, 0600);
	void *attached = shmat(segment, NULL, 0);

	REQUIRE(shmctl(segment, IPC_RMID, NULL) == 0 && shmdt(attached) == 0);
	REQUIRE(mprotect(memory, MARK, PROT_READ) == 0 &&
		syscall(SYS_pkey_mprotect, memory, MARK, RW, -1) == 0);
	REQUIRE(madvise(memory, MARK, MADV_DONTNEED) == 0);
	REQUIRE(mlock(memory, MARK) == 0 && mlock2(memory, MARK, MLOCK_ONFAULT) == 0 &&
		munlock(memory, MARK) == 0);
	REQUIRE(mlockall(MCL_FUTURE) == 0 && munlockall() == 0);
	REQUIRE(mmap(memory, MARK, RW, ANON | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED);
	REQUIRE(mremap(memory, MARK, 2 * MARK, MREMAP_MAYMOVE) != MAP_FAILED);
	REQUIRE((intptr_t)sbrk(MARK) != -1);
#ifdef __i386__
	memory = (char *)syscall(SYS_mmap, (long[]){0, 3 * MARK, RW, ANON, -1, 0});
#else
	/* mmap2 by int 0x80, from 64-bit code. Its sixth argument is in ebp. */
	__asm__ volatile(
		"sub $128, %%rsp; push %%rbp; xor %%ebp, %%ebp; int $0x80; pop %%rbp; add $128, %%rsp"
		: "=a"(memory)
		: "a"(192), "b"(0), "c"(3 * MARK), "d"(RW), "S"(ANON), "D"(-1)
		: "memory", "r8", "r9", "r10", "r11");
#endif
	REQUIRE(munmap(memory, 3 * MARK) == 0);
	return 0;
}

static int storm(void)
{
	set_limit(RLIMIT_AS, 64 * MIB);
	for (size_t left = number_argument(0); left; left--)
		REQUIRE(mmap(NULL, GIB, PROT_NONE, ANON, -1, 0) == MAP_FAILED);
	return 0;
}

NAMED void *leak_block(void)
{
	void *block = mmap(NULL, 16 * PAGE, RW, ANON, -1, 0);

	return block == MAP_FAILED ? NULL : block;
}

NAMED void use_block(void)
{
	REQUIRE(munmap(must_map(16 * PAGE, RW, ANON), 16 * PAGE) == 0);
}

static void *churn(void *rounds)
{
	for (size_t left = (size_t)rounds; left; left--)
		use_block();
	return NULL;
}

static int leak_to_the_limit(void)
{
	set_limit(RLIMIT_AS, 512 * MIB);
	while (leak_block())
		continue;
	return 0;
}

/* Four threads map and unmap at once, and leave nothing. */
static int churn_then_leak(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		REQUIRE(pthread_create(&threads[i], NULL, churn, (void *)number_argument(0)) == 0);
	for (int i = 0; i < 4; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	return leak_to_the_limit();
}

static int child_inherits(void)
{
	int status;

	for (int i = 0; i < 6000; i++)
		REQUIRE(leak_block());
	if (fork())
		return wait(&status) > 0 && WIFEXITED(status) ? 0 : BROKEN;
	set_limit(RLIMIT_AS, 380 * MIB);
	return mmap(NULL, 8 * MIB, RW, ANON, -1, 0) == MAP_FAILED ? 0 : BROKEN;
}

/* Maps a file, makes the file "waiting", and leaks once the file "go" is there. */
static int leak_on_cue(void)
{
	int file = memfd_create("early", 0);

	REQUIRE(mmap(NULL, 100 * MIB, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
	REQUIRE(close(creat("waiting", 0644)) == 0);
	for (int left = 3000; access("go", F_OK); left--)
		REQUIRE(left && usleep(20000) == 0);
	return leak_to_the_limit();
}

/* For the benchmark: prints nanoseconds a round. */
static int timed_loop(void)
{
	size_t rounds = number_argument(0);
	struct timespec start, end;

	(void)clock_gettime(CLOCK_MONOTONIC, &start);
	(void)churn((void *)rounds);
	(void)clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
				 (double)rounds);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(every_call),	     SCENARIO(storm),
		SCENARIO(leak_to_the_limit), SCENARIO(churn_then_leak),
		SCENARIO(child_inherits),    SCENARIO(leak_on_cue),
		SCENARIO(timed_loop),	     {0},
	};

	return run_scenario(table, argv);
}
