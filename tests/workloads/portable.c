/* Deaths that need no x86 instruction, and no library but the C library. */
#include "scenario.h"

NAMED char *leak(void)
{
	return mmap(NULL, 16 * MIB, RW, ANON, -1, 0);
}

NAMED void release(char *block)
{
	REQUIRE(munmap(block, 16 * MIB) == 0);
}

static int unchecked(void)
{
	set_limit(RLIMIT_AS, 256 * MIB);
	for (;;)
		poke(leak());
}

static int unmapped(void)
{
	char *block = leak();

	release(block);
	return *(volatile char *)(block + 8 * MIB);
}

static int read_only(void)
{
	poke(must_map(MIB, PROT_READ, ANON) + MIB / 2);
	return BROKEN;
}

static int null_call(void)
{
	static void (*volatile callback)(void);

	callback();
	return BROKEN;
}

NAMED int recurse(volatile char *above)
{
	volatile char local[200] = {*above};

	return *above ? 0 : recurse(local) + local[1];
}

static int overflow(void)
{
	return recurse(&(char){0});
}

static char *guarded;

static void unprotect(int number)
{
	(void)mprotect(guarded, PAGE, RW);
}

static int handled(void)
{
	guarded = must_map(PAGE, PROT_NONE, ANON);
	REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect}, NULL) == 0);
	poke(guarded);
	return 1;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(unchecked),
		SCENARIO(unmapped),
		SCENARIO(read_only),
		SCENARIO(null_call),
		SCENARIO(overflow),
		SCENARIO(handled),
		{0},
	};

	return run_scenario(table, argv);
}
