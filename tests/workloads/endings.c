/* Ways to die, and ways to look as if one had. */
#include <setjmp.h>

#include "scenario.h"

NAMED void write_through_null(void)
{
	poke((void *)8);
}

static int null(void)
{
	write_through_null();
	return BROKEN;
}

static int plain_abort(void)
{
	abort();
}

static int tcmalloc(void)
{
	for (int i = 0; i < 1000; i++) {
		void *hint = (void *)(UINTPTR_MAX - 2 * PAGE + 1);
		void *got = mmap(hint, MIB, PROT_NONE, ANON, -1, 0);

		REQUIRE(got != MAP_FAILED && got != hint && munmap(got, MIB) == 0);
	}
	abort();
}

static int empty_file(void)
{
	poke(mmap(NULL, 0, RW, MAP_SHARED, memfd_create("empty", 0), 0));
	return BROKEN;
}

static int map_failed_field(void)
{
	set_limit(RLIMIT_AS, 64 * MIB);
	((volatile int *)mmap(NULL, GIB, RW, ANON, -1, 0))[4] = 1;
	return BROKEN;
}

static void fail_then_cope(void)
{
	set_limit(RLIMIT_AS, GIB);
	REQUIRE(mmap(NULL, GIB, PROT_NONE, ANON, -1, 0) == MAP_FAILED);
	(void)must_map(GIB / 2, PROT_NONE, ANON);
}

static int coped_then_exit(void)
{
	fail_then_cope();
	return 1;
}

static int coped_then_null(void)
{
	fail_then_cope();
	return null();
}

static int mistake_then_null(void)
{
	REQUIRE(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("/proc/self/status", O_RDONLY), 0) ==
		MAP_FAILED);
	return null();
}

static void *fail_to_map(void *unused)
{
	return mmap(NULL, 2 * GIB, PROT_NONE, ANON, -1, 0) == MAP_FAILED ? unused : &scenario_arguments;
}

static int other_thread_failed(void)
{
	pthread_t thread;
	void *result;

	fail_then_cope();
	REQUIRE(pthread_create(&thread, NULL, fail_to_map, NULL) == 0 && pthread_join(thread, &result) == 0);
	poke(result);
	return BROKEN;
}

static void abort_on_signal(int number)
{
	abort();
}

static void reraise(int number)
{
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

static int handler_aborts(void)
{
	(void)signal(SIGSEGV, abort_on_signal);
	return null();
}

static int handler_reraises(void)
{
	(void)signal(SIGSEGV, reraise);
	return null();
}

static sigjmp_buf recovery;

static void jump_out(int number)
{
	siglongjmp(recovery, 1);
}

static int recovered_then_abort(void)
{
	(void)signal(SIGSEGV, jump_out);
	if (!sigsetjmp(recovery, 1))
		write_through_null();
	abort();
}

static int later_handler_aborts(void)
{
	REQUIRE(sigaltstack(&(stack_t){.ss_sp = must_map(MIB, RW, ANON), .ss_size = MIB}, NULL) == 0);
	(void)signal(SIGSEGV, jump_out);
	if (!sigsetjmp(recovery, 1))
		write_through_null();
	REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = abort_on_signal, .sa_flags = SA_ONSTACK},
			  NULL) == 0);
	return raise(SIGALRM);
}

static void *crash_in_thread(void *unused)
{
	(void)pthread_setname_np(pthread_self(), "worker");
	write_through_null();
	return unused;
}

static void *idle(void *unused)
{
	(void)pause();
	return unused;
}

static void start_idle_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		REQUIRE(pthread_create(&thread, NULL, idle, NULL) == 0);
}

static int thread_crashes(void)
{
	pthread_t thread;

	start_idle_threads();
	REQUIRE(pthread_create(&thread, NULL, crash_in_thread, NULL) == 0);
	return pthread_join(thread, NULL);
}

static int threads_exit_cleanly(void)
{
	start_idle_threads();
	return 0;
}

static int segv_from_child(void)
{
	if (!fork())
		_exit(kill(getppid(), SIGSEGV));
	(void)sleep(20);
	return BROKEN;
}

static int hostile_name(void)
{
	(void)pthread_setname_np(pthread_self(), "a\"\033[2J\n\xff\\");
	return null();
}

static int double_free(void)
{
	void *volatile block = malloc(24);

	free(block);
	free(block);
	return BROKEN;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(null),
		SCENARIO(plain_abort),
		SCENARIO(tcmalloc),
		SCENARIO(empty_file),
		SCENARIO(map_failed_field),
		SCENARIO(coped_then_exit),
		SCENARIO(coped_then_null),
		SCENARIO(handler_aborts),
		SCENARIO(handler_reraises),
		SCENARIO(recovered_then_abort),
		SCENARIO(thread_crashes),
		SCENARIO(threads_exit_cleanly),
		SCENARIO(segv_from_child),
		SCENARIO(hostile_name),
		SCENARIO(mistake_then_null),
		SCENARIO(other_thread_failed),
		SCENARIO(later_handler_aborts),
		SCENARIO(double_free),
		{0},
	};

	return run_scenario(table, argv);
}
