/*
 * work NAME MILLISECONDS...: does each kind of work for that long, and prints its name and the ns a step.
 * work sleepers COUNT: keeps so many processes.
 */
#include <sys/prctl.h>
#include <time.h>

#include "../workloads/scenario.h"

#define BLOCK (16 * PAGE)
#define BATCH 256
#define WINDOW_NS 4e6 /* long enough to hold a tracer's sampled stacks and wake-ups */
#define SLEEPER_LIBRARIES 8

static double now_ns(void)
{
	struct timespec now;

	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Each of these does BATCH steps, and returns the ns that count. */
typedef double batch(void);

NAMED double map_and_unmap(void)
{
	double start = now_ns();

	for (int i = 0; i < BATCH; i++)
		REQUIRE(munmap(must_map(BLOCK, RW, ANON), BLOCK) == 0);
	return now_ns() - start;
}

NAMED double touch(void)
{
	char *memory = must_map(BATCH * PAGE, RW, ANON);
	double start = now_ns();

	for (int i = 0; i < BATCH; i++)
		poke(memory + i * PAGE);

	double spent = now_ns() - start;

	REQUIRE(munmap(memory, BATCH * PAGE) == 0);
	return spent;
}

NAMED double ask_for_parent(void)
{
	double start = now_ns();

	for (int i = 0; i < BATCH; i++)
		(void)syscall(SYS_getppid);
	return now_ns() - start;
}

static double write_to(int fd)
{
	double start = now_ns();

	for (int i = 0; i < BATCH; i++)
		REQUIRE(write(fd, "a line of a log\n", 16) == 16);
	return now_ns() - start;
}

static int sink(void)
{
	static int fd;

	return fd = fd ?: open("/dev/null", O_WRONLY);
}

NAMED double write_to_file(void)
{
	return write_to(sink());
}

NAMED double write_to_stderr(void)
{
	int saved = dup(STDERR_FILENO);

	REQUIRE(dup2(sink(), STDERR_FILENO) >= 0);

	double spent = write_to(STDERR_FILENO);

	REQUIRE(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
	return spent;
}

/* The quickest call that changes a mapping. */
NAMED double protect(void)
{
	static char *page;
	double start = now_ns();

	page = page ?: must_map(PAGE, RW, MAP_SHARED | MAP_ANONYMOUS);
	for (int i = 0; i < BATCH; i++)
		REQUIRE(mprotect(page, PAGE, i % 2 ? RW : PROT_READ) == 0);
	return now_ns() - start;
}

static char *crowd;
static size_t crowd_size;

/* Neighbours differ in protection, so that none merge. */
static void replace(size_t index)
{
	REQUIRE(mmap(crowd + index * PAGE, PAGE, index % 2 ? RW : PROT_READ, ANON | MAP_FIXED, -1, 0) !=
		MAP_FAILED);
}

NAMED double replace_at_random(void)
{
	static uint64_t state = 1;
	double start = now_ns();

	for (int i = 0; i < BATCH; i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;

		size_t index = (state >> 33) % crowd_size;

		REQUIRE(munmap(crowd + index * PAGE, PAGE) == 0);
		replace(index);
	}
	return now_ns() - start;
}

static double mean_of(batch *run, double duration_ns)
{
	double end = now_ns() + duration_ns, spent = 0, steps = 0;

	do {
		spent += run();
		steps += BATCH;
	} while (now_ns() < end);
	return spent / steps;
}

/* The host's other guests only ever add time, so the best window is the one that they left alone. */
static double repeat(batch *run, double duration_ns)
{
	double end = now_ns() + duration_ns, best = mean_of(run, WINDOW_NS);

	while (now_ns() < end) {
		double mean = mean_of(run, WINDOW_NS);

		best = mean < best ? mean : best;
	}
	return best;
}

static void *repeat_in_thread(void *duration_then_result)
{
	double *value = duration_then_result;

	*value = mean_of(map_and_unmap, *value);
	return NULL;
}

static double in_two_threads(double duration_ns)
{
	double other = duration_ns;
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, repeat_in_thread, &other) == 0);

	double own = mean_of(map_and_unmap, duration_ns);

	REQUIRE(pthread_join(thread, NULL) == 0);
	return 2 / (1 / own + 1 / other);
}

static double among(size_t mappings, double duration_ns)
{
	REQUIRE(mappings > 0);
	crowd_size = mappings;
	crowd = must_map(mappings * PAGE, PROT_NONE, ANON);
	for (size_t i = 0; i < mappings; i++)
		replace(i);
	/* For a tracer to be done with the making. */
	(void)usleep(500000);

	double result = repeat(replace_at_random, duration_ns);

	REQUIRE(munmap(crowd, mappings * PAGE) == 0);
	return result;
}

static double measure(const char *name, double duration_ns)
{
	if (strcmp(name, "mmap") == 0)
		return repeat(map_and_unmap, duration_ns);
	if (strcmp(name, "fault") == 0)
		return repeat(touch, duration_ns);
	if (strcmp(name, "getppid") == 0)
		return repeat(ask_for_parent, duration_ns);
	if (strcmp(name, "write") == 0)
		return repeat(write_to_file, duration_ns);
	if (strcmp(name, "stderr") == 0)
		return repeat(write_to_stderr, duration_ns);
	if (strcmp(name, "mprotect") == 0)
		return mean_of(protect, duration_ns);
	if (strcmp(name, "threads") == 0)
		return in_two_threads(duration_ns);
	REQUIRE(strncmp(name, "among_", 6) == 0);
	return among(strtoul(name + 6, NULL, 10), duration_ns);
}

/* Each changes its code's mappings as a program of its own would, so that they share nothing in a tracer. */
static int keep_sleepers(size_t count)
{
	int self = open("/proc/self/exe", O_RDONLY);

	for (size_t i = 0; i < count; i++) {
		pid_t child = fork();

		REQUIRE(child >= 0);
		if (child)
			continue;
		(void)prctl(PR_SET_PDEATHSIG, SIGTERM);
		for (int library = 0; library < SLEEPER_LIBRARIES; library++)
			REQUIRE(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0) != MAP_FAILED);
		return pause();
	}
	(void)puts("asleep");
	(void)fflush(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "sleepers") == 0)
		return keep_sleepers(strtoul(argv[2], NULL, 10));
	for (int i = 1; i + 1 < argc; i += 2)
		printf("%s %.1f\n", argv[i], measure(argv[i], strtod(argv[i + 1], NULL) * 1e6));
	return 0;
}
