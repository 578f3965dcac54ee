/* Bad accesses, where the place of the crash says little about its cause. */
#include <dlfcn.h>
#include <emmintrin.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "scenario.h"

/* Far from everything else, so that no neighbour or earlier mapping confuses the scene. */
#define LONELY ((char *)(sizeof(long) == 8 ? 0x200000000000 : 0x30000000))

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define SMALL_STACK (256 * (size_t)1024)
#define NOBODY 65534

NAMED char *create_buffer(size_t size)
{
	return must_map(size, RW, ANON);
}

NAMED void release_buffer(char *buffer, size_t size)
{
	REQUIRE(munmap(buffer, size) == 0);
}

NAMED int touch(char *address)
{
	poke(address);
	return BROKEN;
}

static int after_munmap(void)
{
	char *buffer = create_buffer(MIB);

	release_buffer(buffer, MIB);
	return touch(buffer + 5000);
}

NAMED void drop_block(void *block)
{
	free(block);
}

static int after_free(void)
{
	char *volatile block = malloc(MIB);
	char *stale = block + 5000;

	drop_block(block);
	return touch(stale);
}

NAMED void resize(char *buffer, size_t from, size_t to)
{
	REQUIRE(mremap(buffer, from, to, MREMAP_MAYMOVE) != MAP_FAILED);
}

static int after_move(void)
{
	char *buffer = create_buffer(2 * MIB);

	resize(buffer, MIB, 64 * MIB);
	return touch(buffer + 5000);
}

static int after_shrink(void)
{
	char *buffer = create_buffer(2 * MIB);

	resize(buffer, 2 * MIB, MIB);
	return touch(buffer + MIB + 5000);
}

NAMED void trim_heap(void)
{
	REQUIRE((intptr_t)sbrk(-(intptr_t)MIB) != -1);
}

static int after_brk(void)
{
	char *heap = sbrk(MIB);

	trim_heap();
	return touch(heap + MIB / 2);
}

NAMED void detach(void *segment)
{
	REQUIRE(shmdt(segment) == 0);
}

static int after_shmdt(void)
{
	int id = shmget(IPC_PRIVATE, MIB, 0600);
	char *segment = shmat(id, NULL, 0);

	REQUIRE(shmctl(id, IPC_RMID, NULL) == 0);
	detach(segment);
	return touch(segment + 5000);
}

NAMED void unload_plugin(void *plugin)
{
	REQUIRE(dlclose(plugin) == 0);
}

NAMED int call(int (*volatile function)(int))
{
	return function(1) + BROKEN;
}

static int after_dlclose(void)
{
	void *plugin = dlopen(scenario_arguments[0], RTLD_NOW);

	REQUIRE(plugin);

	int (*function)(int) = dlsym(plugin, "vendor_set_exec_info");

	unload_plugin(plugin);
	return call(function);
}

NAMED void churn(void)
{
	for (size_t left = number_argument(0); left; left--)
		REQUIRE(munmap(must_map(4 * PAGE, RW, ANON), 4 * PAGE) == 0);
}

static int after_churn(void)
{
	char *buffer = mmap(LONELY, MIB, RW, ANON, -1, 0);

	churn();
	release_buffer(buffer, MIB);
	churn();
	return touch(buffer + 5000);
}

NAMED int recurse(int depth)
{
	volatile char frame[200];

	frame[0] = (char)depth;
	return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static int main_overflow(void)
{
	set_limit(RLIMIT_STACK, MIB);
	return recurse(0);
}

static void *recurse_in_thread(void *unused)
{
	return recurse(0) ? unused : NULL;
}

static int musl_overflow(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	REQUIRE(pthread_attr_init(&attributes) == 0 &&
		pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
	REQUIRE(pthread_create(&thread, &attributes, recurse_in_thread, NULL) == 0);
	return pthread_join(thread, NULL);
}

static void exit_with_1(int number)
{
	_exit(1);
}

static int overflow_with_handler(void)
{
	(void)signal(SIGSEGV, exit_with_1);
	return main_overflow();
}

static int open_sized(const char *path, size_t size)
{
	int file = open(path, O_RDWR | O_CREAT, 0600);

	REQUIRE(file >= 0 && ftruncate(file, (off_t)size) == 0);
	return file;
}

NAMED char *map_file(int file, size_t size, int prot)
{
	char *memory = mmap(NULL, size, prot, MAP_SHARED, file, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static int temporary_file(const char *name, size_t size)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/tmp/%d-%s", getpid(), name);

	int file = open_sized(path, size);

	REQUIRE(unlink(path) == 0);
	return file;
}

/* The file lands where a writable buffer was, as is usual. */
static int numpy(void)
{
	release_buffer(create_buffer(MIB), MIB);
	return touch(map_file(temporary_file("weights.npy", MIB), MIB, PROT_READ));
}

NAMED void freeze(char *buffer)
{
	REQUIRE(mprotect(buffer, MIB, PROT_READ) == 0);
}

static int frozen(void)
{
	release_buffer(create_buffer(MIB), MIB);

	char *buffer = create_buffer(MIB);

	freeze(buffer);
	return touch(buffer + 5000);
}

static int literal(void)
{
	return touch("constant");
}

static int jump_into_data(void)
{
	return call((int (*)(int))create_buffer(PAGE));
}

static int null_call(void)
{
	return call(NULL);
}

NAMED char *create_lonely_buffer(void)
{
	REQUIRE(mmap(LONELY, 4 * PAGE, RW, ANON, -1, 0) == LONELY);
	return LONELY;
}

static int overrun(void)
{
	return touch(create_lonely_buffer() + 4 * PAGE + 8);
}

static int overrun_into_guard(void)
{
	char *buffer = create_buffer(5 * PAGE);

	REQUIRE(mprotect(buffer + 4 * PAGE, PAGE, PROT_NONE) == 0);
	return touch(buffer + 4 * PAGE);
}

static int overrun_into_file(void)
{
	REQUIRE(mmap(LONELY + 4 * PAGE, PAGE, PROT_READ, MAP_SHARED, temporary_file("data", PAGE), 0) !=
		MAP_FAILED);
	for (char *buffer = create_lonely_buffer();; buffer++)
		poke(buffer);
}

static char *coroutine_stack;

static void free_own_stack(void)
{
	release_buffer(coroutine_stack, MIB);
}

static int freed_stack(void)
{
	static ucontext_t coroutine;

	REQUIRE(getcontext(&coroutine) == 0);
	coroutine.uc_stack = (stack_t){.ss_sp = coroutine_stack = create_buffer(MIB), .ss_size = MIB};
	makecontext(&coroutine, free_own_stack, 0);
	return setcontext(&coroutine);
}

static int wild(void)
{
	return touch(LONELY + 0x1234);
}

static int non_canonical(void)
{
	return touch((char *)(uintptr_t)0x4141414141414141);
}

static int misaligned(void)
{
#ifdef __SSE2__
	volatile __m128i *volatile vector = (__m128i *)(create_buffer(PAGE) + 8);

	*vector = _mm_setzero_si128();
#endif
	return BROKEN;
}

static int truncated(void)
{
	int file = temporary_file("hsperfdata", MIB);
	char *memory = map_file(file, MIB, RW);

	if (!fork())
		_exit(ftruncate(file, 0));
	REQUIRE(wait(NULL) > 0);
	return touch(memory + 5000);
}

static int fill_file(void)
{
	char *memory = map_file(open_sized(scenario_arguments[0], 8 * MIB), 8 * MIB, RW);

	for (size_t at = 0; at < 8 * MIB; at += PAGE)
		poke(memory + at);
	return BROKEN;
}

static int huge_pages(void)
{
	return touch(must_map(2 * MIB, RW, MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB));
}

static int handler_exits(void)
{
	(void)signal(SIGSEGV, exit_with_1);
	return touch(NULL);
}

static char *guarded;

static void barrier_or_abort(int number, siginfo_t *info, void *context)
{
	if (info->si_addr != guarded || mprotect(guarded, PAGE, RW))
		abort();
}

/* The real fault comes at the very instruction that has taken a thousand routine ones. */
static int beyond_barrier(void)
{
	guarded = must_map(2 * PAGE, PROT_READ, ANON);
	REQUIRE(sigaction(SIGSEGV,
			  &(struct sigaction){.sa_sigaction = barrier_or_abort, .sa_flags = SA_SIGINFO},
			  NULL) == 0);
	for (size_t turn = 0;; turn++) {
		(void)touch(guarded + turn / 1000 * PAGE);
		REQUIRE(mprotect(guarded, PAGE, PROT_READ) == 0);
	}
}

static void kill_self(int number)
{
	(void)raise(SIGKILL);
}

static int handler_kills(void)
{
	(void)signal(SIGSEGV, kill_self);
	return touch(NULL);
}

static void exit_from_deep(int number)
{
	volatile char report[128 << 10];

	for (size_t i = 0; i < sizeof(report); i++)
		report[i] = 0;
	_exit(1 + report[0]);
}

static int deep_handler(void)
{
	(void)signal(SIGSEGV, exit_from_deep);
	return touch(NULL);
}

#ifdef __x86_64__
NAMED void panic(void)
{
	_exit(2);
}

/* As Go does: the handler returns, into a routine that ends the process. */
static void return_into_panic(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	registers[REG_RSP] = (registers[REG_RSP] & ~15) - 136;
	registers[REG_RIP] = (greg_t)panic;
}

static int handler_panics(void)
{
	REQUIRE(sigaction(SIGSEGV,
			  &(struct sigaction){.sa_sigaction = return_into_panic, .sa_flags = SA_SIGINFO},
			  NULL) == 0);
	return touch(NULL);
}

/* Makes code that crashes, and lists it in a perf map, among lines that are no use. */
static int jit(void)
{
	static const char write_to_null[] = "\x55\x48\x89\xe5\x31\xc0\x88\x00";
	char *code = memcpy(must_map(PAGE, RW | PROT_EXEC, ANON), write_to_null, sizeof(write_to_null));
	char path[64], draft[80];

	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	(void)snprintf(draft, sizeof(draft), "%s.draft", path);

	FILE *map = fopen(draft, "w");

	REQUIRE(map && fprintf(map, "junk\n%p 10 stale\n%0100000d\n%p 10 Script:\033[2Jrun\n%p 10 unfinished",
			       code, 0, code, code) > 0);
	REQUIRE(fclose(map) == 0 && (!scenario_arguments[0] || chown(draft, number_argument(0), 0) == 0));
	REQUIRE(rename(draft, path) == 0);
	return call((int (*)(int))code);
}
#endif

static int run_file(void)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			  open(scenario_arguments[0], O_RDONLY), 0);

	REQUIRE(code != MAP_FAILED);
	return ((int (*)(void))code)();
}

NAMED int peek(const volatile char *address)
{
	return *address + BROKEN;
}

static char *create_split_buffer(size_t size)
{
	char *buffer = mmap(LONELY, size, RW, ANON, -1, 0);

	REQUIRE(buffer == LONELY && madvise(buffer + size / 2, MIB, MADV_DONTDUMP) == 0);
	return buffer;
}

static int split_then_unmapped(void)
{
	release_buffer(create_split_buffer(80 * MIB), 80 * MIB);
	return touch(LONELY + 40 * MIB + 8);
}

static int split_then_overrun(void)
{
	return touch(create_split_buffer(80 * MIB) + 80 * MIB);
}

NAMED void install_guard(char *page)
{
	REQUIRE(madvise(page, PAGE, MADV_GUARD_INSTALL) == 0);
}

/* Two such stacks are one mapping to the kernel. */
static int guarded_overflow(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	install_guard(create_buffer(PAGE + SMALL_STACK));

	char *guard = create_buffer(PAGE + SMALL_STACK);

	install_guard(guard);
	REQUIRE(pthread_attr_init(&attributes) == 0 &&
		pthread_attr_setstack(&attributes, guard + PAGE, SMALL_STACK) == 0);
	REQUIRE(pthread_create(&thread, &attributes, recurse_in_thread, NULL) == 0);
	return pthread_join(thread, NULL);
}

static int overrun_into_marked_guard(void)
{
	char *buffer = create_buffer(5 * PAGE);

	install_guard(buffer + 4 * PAGE);
	return touch(buffer + 4 * PAGE);
}

static int into_marked_guard(void)
{
	char *buffer = create_buffer(5 * PAGE);

	install_guard(buffer + 2 * PAGE);
	return peek(buffer + 2 * PAGE + 2000);
}

NAMED stack_t create_stack(void)
{
	char *guard = must_map(PAGE + SMALL_STACK, RW, ANON);

	REQUIRE(mprotect(guard, PAGE, PROT_NONE) == 0);
	return (stack_t){.ss_sp = guard + PAGE, .ss_size = SMALL_STACK};
}

static void recurse_for_ever(void)
{
	_exit(recurse(0));
}

static int coroutine_overflow(void)
{
	static ucontext_t coroutine;

	REQUIRE(getcontext(&coroutine) == 0);
	coroutine.uc_stack = create_stack();
	makecontext(&coroutine, recurse_for_ever, 0);
	return setcontext(&coroutine);
}

static void *run_coroutine(void *unused)
{
	return coroutine_overflow() ? unused : NULL;
}

static int threads_coroutine_overflow(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run_coroutine, NULL) == 0);
	return pthread_join(thread, NULL);
}

static void recurse_on_signal(int number)
{
	recurse_for_ever();
}

static int handler_overflow(void)
{
	stack_t stack = create_stack();

	REQUIRE(sigaltstack(&stack, NULL) == 0 &&
		sigaction(SIGUSR1,
			  &(struct sigaction){.sa_handler = recurse_on_signal, .sa_flags = SA_ONSTACK},
			  NULL) == 0);
	return raise(SIGUSR1);
}

static int locked_overflow(void)
{
	set_limit(RLIMIT_STACK, 8 * MIB);
	REQUIRE(mlockall(MCL_CURRENT) == 0);
	set_limit(RLIMIT_MEMLOCK, 4 * MIB);
	REQUIRE(getuid() || setuid(NOBODY) == 0);
	return recurse(0);
}

/* Under strict overcommit. */
static int uncommitted_overflow(void)
{
	for (size_t size = GIB; size >= MIB; size /= 2)
		while (mmap(NULL, size, RW, ANON, -1, 0) != MAP_FAILED)
			;
	return recurse(0);
}

/* Only a processor with protection keys refuses it. */
static int execute_only(void)
{
	char *code = create_buffer(PAGE);

	poke(code);
	REQUIRE(mprotect(code, PAGE, PROT_EXEC) == 0);
	return peek(code) - 1;
}

/* For a guest only: the kernel never uses the page again. */
static int poisoned(void)
{
	char *buffer = create_buffer(PAGE);

	poke(buffer);
	REQUIRE(getenv("MEMTRACE_GUEST"));
	REQUIRE(!scenario_arguments[0] || prctl(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0) == 0);
	REQUIRE(madvise(buffer, PAGE, MADV_HWPOISON) == 0);
	return peek(buffer);
}

/* forged SIGNAL CODE: what no machine here can be made to send. */
static int forged(void)
{
	siginfo_t info = {.si_signo = (int)number_argument(0), .si_code = (int)number_argument(1)};

	info.si_addr = info.si_signo == SIGBUS ? create_buffer(PAGE) : NULL;
	return (int)syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info) + BROKEN;
}

#ifdef __x86_64__
#define VSYSCALL_TIME 0xffffffffff600400

static int vsyscall(void)
{
	long (*volatile legacy_time)(long *) = (long (*)(long *))VSYSCALL_TIME;

	(void)legacy_time(NULL);
	return BROKEN;
}

static int vsyscall_read(void)
{
	(void)peek((char *)VSYSCALL_TIME);
	return BROKEN;
}
#endif

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(after_munmap),
		SCENARIO(after_free),
		SCENARIO(after_move),
		SCENARIO(after_shrink),
		SCENARIO(after_brk),
		SCENARIO(after_shmdt),
		SCENARIO(after_dlclose),
		SCENARIO(after_churn),
		SCENARIO(main_overflow),
		SCENARIO(musl_overflow),
		SCENARIO(overflow_with_handler),
		SCENARIO(numpy),
		SCENARIO(frozen),
		SCENARIO(literal),
		SCENARIO(jump_into_data),
		SCENARIO(null_call),
		SCENARIO(run_file),
		SCENARIO(overrun),
		SCENARIO(overrun_into_guard),
		SCENARIO(wild),
		SCENARIO(non_canonical),
		SCENARIO(misaligned),
		SCENARIO(truncated),
		SCENARIO(fill_file),
		SCENARIO(huge_pages),
		SCENARIO(handler_exits),
		SCENARIO(handler_kills),
		SCENARIO(deep_handler),
		SCENARIO(overrun_into_file),
		SCENARIO(freed_stack),
		SCENARIO(beyond_barrier),
		SCENARIO(split_then_unmapped),
		SCENARIO(split_then_overrun),
		SCENARIO(guarded_overflow),
		SCENARIO(overrun_into_marked_guard),
		SCENARIO(into_marked_guard),
		SCENARIO(coroutine_overflow),
		SCENARIO(threads_coroutine_overflow),
		SCENARIO(handler_overflow),
		SCENARIO(locked_overflow),
		SCENARIO(uncommitted_overflow),
		SCENARIO(execute_only),
		SCENARIO(poisoned),
		SCENARIO(forged),
#ifdef __x86_64__
		SCENARIO(handler_panics),
		SCENARIO(jit),
		SCENARIO(vsyscall),
		SCENARIO(vsyscall_read),
#endif
		{0},
	};

	return run_scenario(table, argv);
}
