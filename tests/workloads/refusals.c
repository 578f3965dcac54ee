/* Refusals that look like a lack of memory: of a fork, a segment, a program, or by a policy. One per
 * argument. */
#include "scenario.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

/* Newer than the headers. */
#define SET_MDWE 65
#define MDWE_REFUSE_EXEC_GAIN 1
#define MSEAL 462

/* The status of a scenario that this kernel does not allow for. */
#define NOT_HERE 77

#define RWX (RW | PROT_EXEC)

#ifdef SYS_mmap2
#define MMAP SYS_mmap2
#else
#define MMAP SYS_mmap
#endif

static int give_up(const char *what)
{
	perror(what);
	return 1;
}

/* Root is exempt from RLIMIT_NPROC, and any known user may have other processes. */
static void become_stranger(void)
{
	REQUIRE(setuid(2000000 + getpid()) == 0);
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

NAMED int start_worker(void)
{
	pthread_t thread;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 32 * PAGE);
	errno = pthread_create(&thread, &attributes, idle, NULL);
	return errno;
}

static int threads(void)
{
	for (int i = 0; i < 1000; i++)
		if (start_worker())
			return give_up("out of memory: no new thread");
	return BROKEN;
}

static int threads_of_user(void)
{
	become_stranger();
	set_limit(RLIMIT_NPROC, 8);
	return threads();
}

NAMED pid_t spawn_helper(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return child;
}

/* Each must be seen, so none may succeed. */
static int every_fork(void)
{
	struct clone_args arguments = {.exit_signal = SIGCHLD};

	become_stranger();
	set_limit(RLIMIT_NPROC, 1);
#ifdef SYS_fork
	REQUIRE(syscall(SYS_fork) < 0 && errno == EAGAIN);
	REQUIRE(syscall(SYS_vfork) < 0 && errno == EAGAIN);
#endif
	REQUIRE(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) < 0 && errno == EAGAIN);
	REQUIRE(syscall(SYS_clone3, &arguments, sizeof(arguments)) < 0 && errno == EAGAIN);
	return 0;
}

/* As a shell does: it waits for a child and tries again. Its exit status is about something else. */
static int fork_again(void)
{
	become_stranger();
	set_limit(RLIMIT_NPROC, 2);
	REQUIRE(spawn_helper() > 0);
	REQUIRE(spawn_helper() < 0);
	REQUIRE(wait(NULL) > 0 && spawn_helper() > 0 && wait(NULL) > 0);
	errno = ENOENT;
	return give_up("settings.conf");
}

static int dead_init(void)
{
	REQUIRE(unshare(CLONE_NEWPID) == 0 && spawn_helper() > 0 && wait(NULL) > 0);
	return spawn_helper() < 0 ? give_up("fork") : BROKEN;
}

static size_t meminfo(const char *key)
{
	char text[4096] = "";
	int fd = open("/proc/meminfo", O_RDONLY);

	REQUIRE(read(fd, text, sizeof(text) - 1) > 0 && strstr(text, key) && close(fd) == 0);
	return strtoul(strstr(text, key) + strlen(key), NULL, 10) * 1024;
}

static size_t ram_and_swap(void)
{
	return meminfo("MemTotal:") + meminfo("SwapTotal:");
}

NAMED char *reserve_heap(char *address, size_t size)
{
	return mmap(address, size, RW, ANON | (address ? MAP_FIXED : 0), -1, 0);
}

/* Under strict overcommit: there is room for the heap, but not for its copy. */
static int fork_strict(void)
{
	REQUIRE(reserve_heap(NULL, (meminfo("CommitLimit:") - meminfo("Committed_AS:")) / 3 * 2) !=
		MAP_FAILED);
	return spawn_helper() < 0 ? give_up("fork") : BROKEN;
}

/* In the default mode: each piece is granted, and they merge into one mapping that is too large to copy. */
static int fork_merged(void)
{
	size_t piece = ram_and_swap() / 2 & ~(PAGE - 1);
	char *heap = must_map(3 * piece, PROT_NONE, ANON);

	for (size_t i = 0; i < 3; i++)
		REQUIRE(reserve_heap(heap + i * piece, piece) != MAP_FAILED);
	return spawn_helper() < 0 ? give_up("fork") : NOT_HERE;
}

/* In a small cgroup, and exempt from the OOM killer: the page tables fit once, but not twice. */
static int fork_page_tables(void)
{
	size_t size = number_argument(0) * GIB;
	volatile char *sparse = must_map(size, RW, ANON | MAP_NORESERVE);

	REQUIRE(madvise((char *)sparse, size, MADV_NOHUGEPAGE) == 0);
	sparse[0] = 1;
	for (size_t at = 0; at < size; at += 2 * MIB)
		(void)sparse[at];
	return spawn_helper() < 0 ? give_up("fork") : BROKEN;
}

/* In an IPC namespace of its own, whose settings and segments end with it. */
static void limit_segments(const char *setting, const char *value)
{
	REQUIRE(unshare(CLONE_NEWIPC) == 0);

	int fd = open(setting, O_WRONLY);

	REQUIRE(write(fd, value, strlen(value)) > 0 && close(fd) == 0);
}

NAMED int create_segment(size_t size, int flags)
{
	return shmget(IPC_PRIVATE, size, IPC_CREAT | 0600 | flags);
}

static int fill_segments(size_t size)
{
	for (int i = 0; i < 100; i++)
		if (create_segment(size, 0) < 0)
			return give_up("shmget");
	return BROKEN;
}

static int shmmax(void)
{
	limit_segments("/proc/sys/kernel/shmmax", "33554432");
	return fill_segments(64 * MIB);
}

static int shmall(void)
{
	limit_segments("/proc/sys/kernel/shmall", "4096");
	return fill_segments(MIB);
}

static int shmmni(void)
{
	limit_segments("/proc/sys/kernel/shmmni", "8");
	return fill_segments(PAGE);
}

static int segment_unchecked(void)
{
	limit_segments("/proc/sys/kernel/shmmax", "33554432");
	poke(shmat(create_segment(64 * MIB, 0), NULL, 0));
	return BROKEN;
}

static int segment_overcommit(void)
{
	REQUIRE(unshare(CLONE_NEWIPC) == 0);
	return fill_segments(2 * ram_and_swap());
}

/* As PostgreSQL does: huge pages if there are any, and else ordinary ones. */
static int segment_huge_pages(void)
{
	REQUIRE(unshare(CLONE_NEWIPC) == 0);
	REQUIRE(create_segment(meminfo("MemTotal:") / 2, SHM_HUGETLB) < 0);
	REQUIRE(create_segment(meminfo("MemTotal:") / 2, 0) >= 0);
	errno = ENOENT;
	return give_up("settings.conf");
}

static void deny_by_prctl(void)
{
	if (prctl(SET_MDWE, MDWE_REFUSE_EXEC_GAIN, 0, 0, 0))
		_exit(NOT_HERE);
}

/* Refuses that call if its third argument has all of those bits. */
static void filter(unsigned call, unsigned bits)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){sizeof(code) / sizeof(*code), code}) == 0);
}

/* The rules of systemd's MemoryDenyWriteExecute=, where the kernel lacks the prctl. */
static void deny_by_seccomp(void)
{
	filter(MMAP, PROT_WRITE | PROT_EXEC);
	filter(SYS_mprotect, PROT_EXEC);
}

static void deny_as_told(void)
{
	REQUIRE(scenario_arguments[0]);
	if (strcmp(scenario_arguments[0], "prctl") == 0)
		deny_by_prctl();
	else
		deny_by_seccomp();
}

NAMED char *allocate_code(void)
{
	return mmap(NULL, 16 * PAGE, RWX, ANON, -1, 0);
}

NAMED int finish_code(char *code)
{
	return mprotect(code, PAGE, PROT_READ | PROT_EXEC);
}

static int jit_aborts(void)
{
	deny_as_told();
	REQUIRE(allocate_code() == MAP_FAILED);
	abort();
}

static int jit_jumps(void)
{
	char *code = must_map(PAGE, RW, ANON);

	deny_as_told();
	REQUIRE(finish_code(code) < 0);
	((void (*)(void))code)();
	return BROKEN;
}

/* As libffi does: it maps one file twice instead. Its exit status is about something else. */
static int jit_copes(void)
{
	int fd = memfd_create("code", 0);

	deny_as_told();
	REQUIRE(allocate_code() == MAP_FAILED && ftruncate(fd, PAGE) == 0);
	REQUIRE(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0) != MAP_FAILED);
	errno = ENOENT;
	return give_up("settings.conf");
}

/* As under a container profile that is older than clone3. */
static int thread_filtered(void)
{
	filter(SYS_clone3, 0);
	return threads();
}

/* A filter is there, but the fault is the caller's. */
static int mistake_under_filter(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	filter(SYS_acct, 0);
	REQUIRE(mmap(NULL, PAGE, RWX, MAP_SHARED, fd, 0) == MAP_FAILED);

	char *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(shared != MAP_FAILED && mprotect(shared, PAGE, RWX) < 0);
	return 0;
}

NAMED void *load_codec(const char *path)
{
	return dlopen(path, RTLD_NOW);
}

static int library(void)
{
	REQUIRE(!load_codec(scenario_arguments[0]));
	(void)fprintf(stderr, "%s\n", dlerror());
	return 1;
}

static int file_made_code(void)
{
	char *code = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(scenario_arguments[0], O_RDONLY), 0);

	REQUIRE(code != MAP_FAILED && finish_code(code) < 0);
	return 0;
}

NAMED int unlock_table(char *table)
{
	return mprotect(table, PAGE, RW);
}

static char *sealed_table(void)
{
	char *table = must_map(PAGE, PROT_READ, ANON);

	if (syscall(MSEAL, table, PAGE, 0))
		_exit(NOT_HERE);
	return table;
}

static int sealed_write(void)
{
	char *table = sealed_table();

	REQUIRE(unlock_table(table) < 0);
	poke(table);
	return BROKEN;
}

static int sealed_calls(void)
{
	char *table = sealed_table();

	REQUIRE(munmap(table, PAGE) < 0 && madvise(table, PAGE, MADV_DONTNEED) < 0);
	REQUIRE(mremap(table, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	REQUIRE(mmap(table, PAGE, RW, ANON | MAP_FIXED, -1, 0) == MAP_FAILED);
	return 0;
}

/* setuid succeeds over the limit, and leaves the refusal to execve. */
static int exec_of_user(void)
{
	uid_t user = 2000000 + getpid();
	int ready[2];
	char byte;

	REQUIRE(pipe(ready) == 0);
	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			REQUIRE(setuid(user) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
			REQUIRE(write(ready[1], "", 1) == 1);
			idle(NULL);
		}
		REQUIRE(read(ready[0], &byte, 1) == 1);
	}
	set_limit(RLIMIT_NPROC, 2);
	REQUIRE(setuid(user) == 0);
	execl("/bin/true", "true", NULL);
	return give_up("/bin/true");
}

/* Runs a copy of this program whose static arrays are larger by that much. */
static int run_enlarged(size_t size, off_t cut_at)
{
	int self = open("/proc/self/exe", O_RDONLY);
	char name[32];
	struct stat status;

	(void)snprintf(name, sizeof(name), "./solver-%d", getpid());

	int copy = open(name, O_RDWR | O_CREAT | O_TRUNC, 0755);
	ElfW(Ehdr) header;
	ElfW(Phdr) segment = {0};

	REQUIRE(fstat(self, &status) == 0 && sendfile(copy, self, NULL, cut_at ?: status.st_size) > 0);
	REQUIRE(pread(copy, &header, sizeof(header), 0) > 0);

	off_t at = (off_t)(header.e_phoff - sizeof(segment));

	while (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
		REQUIRE(pread(copy, &segment, sizeof(segment), at += sizeof(segment)) > 0);
	segment.p_memsz += size;
	REQUIRE(pwrite(copy, &segment, sizeof(segment), at) > 0 && close(copy) == 0);
	execl(name, name, NULL);
	return BROKEN;
}

static int exec_overcommit(void)
{
	return run_enlarged(2 * ram_and_swap(), 0);
}

static int exec_as(void)
{
	set_limit(RLIMIT_AS, 256 * MIB);
	return run_enlarged(300 * MIB, 0);
}

static int exec_data(void)
{
	set_limit(RLIMIT_AS, 2 * GIB);
	set_limit(RLIMIT_DATA, 256 * MIB);
	return run_enlarged(300 * MIB, 0);
}

static int exec_truncated(void)
{
	return run_enlarged(0, PAGE);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(threads),
		SCENARIO(threads_of_user),
		SCENARIO(every_fork),
		SCENARIO(fork_again),
		SCENARIO(dead_init),
		SCENARIO(fork_strict),
		SCENARIO(fork_merged),
		SCENARIO(fork_page_tables),
		SCENARIO(shmmax),
		SCENARIO(shmall),
		SCENARIO(shmmni),
		SCENARIO(segment_unchecked),
		SCENARIO(segment_overcommit),
		SCENARIO(segment_huge_pages),
		SCENARIO(jit_aborts),
		SCENARIO(jit_jumps),
		SCENARIO(jit_copes),
		SCENARIO(thread_filtered),
		SCENARIO(mistake_under_filter),
		SCENARIO(library),
		SCENARIO(file_made_code),
		SCENARIO(sealed_write),
		SCENARIO(sealed_calls),
		SCENARIO(exec_of_user),
		SCENARIO(exec_overcommit),
		SCENARIO(exec_as),
		SCENARIO(exec_data),
		SCENARIO(exec_truncated),
		{0},
	};

	return run_scenario(table, argv);
}
