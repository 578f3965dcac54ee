/* Ways to die, and ways to look as if one had. */
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>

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

NAMED char *add_segment(void)
{
	return mmap(NULL, 16 * MIB, RW, ANON, -1, 0);
}

static void exhaust_addresses(void)
{
	set_limit(RLIMIT_AS, 512 * MIB);
	while (add_segment() != MAP_FAILED)
		;
}

static int slow_exit(void)
{
	exhaust_addresses();
	(void)sleep(3);
	return 1;
}

static int miss_a_file(void)
{
	REQUIRE(!fopen("/nonexistent/settings.conf", "r"));
	perror("settings.conf");
	return 1;
}

static void ask_for_too_much(void)
{
	set_limit(RLIMIT_AS, GIB);
	REQUIRE(mmap(NULL, 16 * GIB, RW, ANON, -1, 0) == MAP_FAILED);
}

static int probed_then_worked(void)
{
	ask_for_too_much();
	(void)must_map(8 * MIB, RW, ANON);
	return 1;
}

static int probed_then_waited(void)
{
	ask_for_too_much();
	(void)usleep(600000);
	return 1;
}

static int probed_then_missed(void)
{
	ask_for_too_much();
	return miss_a_file();
}

static int exhausted_then_missed(void)
{
	exhaust_addresses();
	(void)usleep(600000);
	return miss_a_file();
}

static int complained_then_waited(void)
{
	ask_for_too_much();
	perror("the table");
	(void)usleep(600000);
	return 1;
}

/* The process of the scenario is the victim, so that the test finds it. The sender is its orphaned
 * grandchild. */
static void send_from(const char *name, int (*send)(pid_t victim))
{
	pid_t victim = getpid();

	if (!fork()) {
		if (!fork())
			_exit(prctl(PR_SET_NAME, name) || send(victim));
		_exit(0);
	}
}

NAMED char *load_dataset(void)
{
	char *dataset = must_map(24 * MIB, RW, ANON);

	REQUIRE(madvise(dataset, 24 * MIB, MADV_NOHUGEPAGE) == 0 || errno == EINVAL);
	for (size_t at = 0; at < 24 * MIB; at += PAGE)
		poke(dataset + at);
	return dataset;
}

static int terminate(pid_t victim)
{
	return kill(victim, SIGTERM);
}

static int terminate_by_pidfd(pid_t victim)
{
	return (int)syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, victim, 0), SIGTERM, NULL, 0);
}

static int terminate_group(pid_t victim)
{
	return setpgid(0, 0) || kill(-victim, SIGTERM);
}

static int terminate_then_kill(pid_t victim)
{
	return terminate(victim) || usleep(50000) || kill(victim, SIGKILL);
}

/* terminated SENDER plain|pidfd|group */
static int terminated(void)
{
	const char *way = scenario_arguments[1];

	REQUIRE(way && setpgid(0, 0) == 0);
	(void)load_dataset();
	send_from(scenario_arguments[0], strcmp(way, "pidfd") == 0   ? terminate_by_pidfd
					 : strcmp(way, "group") == 0 ? terminate_group
								     : terminate);
	(void)sleep(20);
	return BROKEN;
}

static void await_sigterm(int (*send)(pid_t victim))
{
	sigset_t only;

	REQUIRE(sigemptyset(&only) == 0 && sigaddset(&only, SIGTERM) == 0 &&
		sigprocmask(SIG_BLOCK, &only, NULL) == 0);
	send_from(scenario_arguments[0], send);
	REQUIRE(sigwaitinfo(&only, NULL) == SIGTERM);
}

static int shuts_down(void)
{
	char *dataset = load_dataset();

	await_sigterm(terminate);
	return munmap(dataset, 24 * MIB);
}

static int lingers(void)
{
	(void)load_dataset();
	await_sigterm(terminate_then_kill);
	(void)sleep(20);
	return BROKEN;
}

/* Returns the last of those generations, once it has that name and those between have gone. */
static pid_t start_waiting(const char *name, int generations)
{
	int ready[2];
	pid_t child;

	REQUIRE(pipe(ready) == 0);
	if (!fork()) {
		while (--generations)
			if (fork())
				_exit(0);
		child = getpid();
		REQUIRE(prctl(PR_SET_NAME, name) == 0 && write(ready[1], &child, sizeof(child)) > 0);
		_exit((int)sleep(20));
	}
	REQUIRE(read(ready[0], &child, sizeof(child)) > 0 && (generations == 1 || wait(NULL) > 0));
	return child;
}

static int kills_its_own(void)
{
	pid_t child = start_waiting("own_child", 1), victim;
	char number[16];

	REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
	REQUIRE(kill(start_waiting("own_orphan", 2), SIGKILL) == 0);

	victim = start_waiting("own_tracee", 1);
	if (!(child = fork()))
		_exit(ptrace(PTRACE_SEIZE, victim, 0, 0) || kill(victim, SIGKILL));
	REQUIRE(waitpid(child, NULL, 0) == child && waitpid(victim, NULL, 0) == victim);

	victim = start_waiting("own_by_command", 1);
	(void)snprintf(number, sizeof(number), "%d", victim);
	if (!fork())
		_exit(execlp("kill", "kill", "-9", number, NULL));
	return waitpid(victim, NULL, 0) != victim;
}

static int segv_from_timer(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGSEGV};
	timer_t timer;

	REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
		timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000000}, NULL) == 0);
	(void)sleep(20);
	return BROKEN;
}

static void exit_on_signal(int number)
{
	_exit(1);
}

static int handler_exits_among_threads(void)
{
	start_idle_threads();
	(void)signal(SIGSEGV, exit_on_signal);
	return null();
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
		SCENARIO(slow_exit),
		SCENARIO(probed_then_worked),
		SCENARIO(probed_then_waited),
		SCENARIO(probed_then_missed),
		SCENARIO(exhausted_then_missed),
		SCENARIO(complained_then_waited),
		SCENARIO(terminated),
		SCENARIO(shuts_down),
		SCENARIO(lingers),
		SCENARIO(kills_its_own),
		SCENARIO(segv_from_timer),
		SCENARIO(handler_exits_among_threads),
		{0},
	};

	return run_scenario(table, argv);
}
