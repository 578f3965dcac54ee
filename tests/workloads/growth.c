/* Ways to approach a limit on the address space, here 1,000 MiB. */
#include <spawn.h>

#include "scenario.h"

#define LIMIT_MIB 1000

static size_t used_mib(void)
{
	char text[64] = "";
	int file = open("/proc/self/statm", O_RDONLY);

	REQUIRE(read(file, text, sizeof(text) - 1) > 0 && close(file) == 0);
	return strtoul(text, NULL, 10) * PAGE / MIB;
}

NAMED char *hold_at_once(size_t mib)
{
	return must_map(mib * MIB, PROT_NONE, ANON);
}

NAMED void leak_block(void)
{
	(void)must_map(10 * MIB, PROT_READ, ANON);
}

static void start_at(size_t percent)
{
	set_limit(RLIMIT_AS, LIMIT_MIB * MIB);
	(void)hold_at_once(LIMIT_MIB / 100 * percent - used_mib());
}

/* One percent each 20 ms. */
static int steady(void)
{
	start_at(40);
	for (int percent = 40; percent < 90; percent++) {
		leak_block();
		usleep(20000);
	}
	return 0;
}

static void visit(size_t mib)
{
	REQUIRE(munmap(hold_at_once(mib), mib * MIB) == 0);
}

/* Across the warning level and back, but never well clear of it. */
static int hover(void)
{
	start_at(82);
	for (int i = 0; i < 15; i++) {
		visit(60);
		usleep(100000);
	}
	return 0;
}

/* Many crossings in one moment, and after a rest one more. */
static int twice(void)
{
	start_at(10);
	for (int i = 0; i < 1000; i++)
		visit(800);
	usleep(1500000);
	visit(800);
	return 0;
}

/* That many processes at once pass halfway, and then leak to the warning. */
static int crowd(void)
{
	int gate[2], arrived[2];
	char byte = 0;

	start_at(10);
	REQUIRE(pipe(gate) == 0 && pipe(arrived) == 0);
	for (size_t i = 0; i < number_argument(0); i++) {
		if (fork() == 0) {
			(void)hold_at_once(700);
			for (int block = 0; block < 8; block++)
				leak_block();
			REQUIRE(close(gate[1]) == 0 && write(arrived[1], &byte, 1) == 1);
			_exit((int)read(gate[0], &byte, 1));
		}
		REQUIRE(read(arrived[0], &byte, 1) == 1);
		usleep(5000);
	}
	REQUIRE(close(gate[1]) == 0);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* Past halfway, it forks idle workers and starts helpers in its own memory, as it leaks. */
static int prefork(void)
{
	start_at(60);
	for (int i = 0; i < 27; i++) {
		pid_t helper;

		leak_block();
		usleep(20000);
		REQUIRE(posix_spawn(&helper, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL) == 0);
		REQUIRE(waitpid(helper, NULL, 0) == helper);
		for (int worker = 0; i == 0 && worker < 70; worker++) {
			if (fork() == 0) {
				visit(1);
				_exit((int)sleep(3));
			}
		}
	}
	return 0;
}

static int stay_near(void)
{
	start_at(92);
	REQUIRE(close(creat("waiting", 0644)) == 0);
	return (int)sleep(100);
}

NAMED void leak_a_little(void)
{
	memset(must_map(4 * PAGE, RW, ANON), 1, 4 * PAGE);
}

/* From that percentage, at one percent each half minute. It crashes once there is a file "crash". */
static int drip(void)
{
	start_at(number_argument(0));
	REQUIRE(close(creat("waiting", 0644)) == 0);
	for (int left = 12000; left && access("crash", F_OK); left--) {
		leak_a_little();
		usleep(50000);
	}
	poke(NULL);
	return 0;
}

/* Past halfway and back; then 5,000 calls at once, and 50,000 after that many seconds. */
static int relent(void)
{
	start_at(10);
	visit(500);
	for (int i = 0; i < 2500; i++)
		visit(1);
	sleep(number_argument(0));
	for (int i = 0; i < 25000; i++)
		visit(1);
	return 0;
}

static void *leak_when_all_are_there(void *missing)
{
	__atomic_sub_fetch((int *)missing, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n((int *)missing, __ATOMIC_SEQ_CST))
		continue;
	for (int i = 0; i < 40; i++)
		(void)must_map(MIB, PROT_READ, ANON);
	return NULL;
}

/* In each of that many children, two threads cross the limit side by side. */
static int together(void)
{
	for (size_t left = number_argument(0); left; left--) {
		pthread_t thread;
		int missing = 2;

		if (fork()) {
			REQUIRE(wait(NULL) > 0);
			continue;
		}
		start_at(82);
		REQUIRE(pthread_create(&thread, NULL, leak_when_all_are_there, &missing) == 0);
		(void)leak_when_all_are_there(&missing);
		_exit(pthread_join(thread, NULL));
	}
	return 0;
}

static void *outlive(void *main_thread)
{
	REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
	REQUIRE(close(creat("waiting", 0644)) == 0);
	_exit((int)sleep(100));
}

/* It has 64 MiB resident, and its main thread exits once the file "go" is there. */
static int headless(void)
{
	static pthread_t main_thread, other;

	main_thread = pthread_self();
	(void)must_map(64 * MIB, RW, ANON | MAP_POPULATE);
	REQUIRE(pthread_create(&other, NULL, outlive, &main_thread) == 0);
	while (access("go", F_OK))
		(void)usleep(10000);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(steady),
		SCENARIO(hover),
		SCENARIO(twice),
		SCENARIO(crowd),
		SCENARIO(prefork),
		SCENARIO(stay_near),
		SCENARIO(drip),
		SCENARIO(relent),
		SCENARIO(together),
		SCENARIO(headless),

		{0},
	};

	return run_scenario(table, argv);
}
