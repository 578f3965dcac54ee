/*
 * A child makes random calls and logs each one after it returns, as the probe does, so that its
 * threads' records can be out of order. The model, fed that log, must match its /proc/PID/maps.
 */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/host/proc.h"
#include "user/model/space/calls.h"
#include "user/model/space/history.h"

#define MAX_THREADS 4
#define CALLS_PER_THREAD 1500
#define SLOTS 16
#define MAX_PAGES 24
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

struct shared {
	pthread_barrier_t barrier;
	uint64_t seed;
	bool counts_mappings;
	atomic_size_t logged;
	struct call_event log[MAX_THREADS * CALLS_PER_THREAD];
};

/* A range that one thread owns. It is `uniform` while it is one mapping, as mremap requires. */
struct block {
	uint64_t start;
	uint64_t pages;
	uint32_t prot;
	bool uniform;
};

static struct shared *shared;

static uint32_t count_own_mappings(void)
{
	static char text[1 << 16];
	int fd = open("/proc/self/maps", O_RDONLY);
	uint32_t count = 0;

	for (ssize_t length; (length = read(fd, text, sizeof(text))) > 0;)
		for (ssize_t i = 0; i < length; i++)
			count += text[i] == '\n';
	close(fd);
	return count;
}

/* Straight to the kernel: the sanitizer's wrappers would map memory of their own. */
static uint64_t perform(uint32_t tid, uint64_t *generator, struct call_request request)
{
	long result;

	if (request.call == CALL_MMAP)
		result = syscall(SYS_mmap, request.address, request.length, request.prot, request.flags, -1,
				 0);
	else if (request.call == CALL_MUNMAP)
		result = syscall(SYS_munmap, request.address, request.length);
	else if (request.call == CALL_MPROTECT)
		result = syscall(SYS_mprotect, request.address, request.length, request.prot);
	else if (request.call == CALL_MADVISE)
		result = syscall(SYS_madvise, request.address, request.length, request.flags);
	else
		result = syscall(SYS_mremap, request.address, request.old_length, request.length,
				 request.flags);
	if (result == -1)
		_exit(1);
	if (!next_random(generator, 4))
		sched_yield();
	request.result = result;

	size_t index = shared->logged++;

	shared->log[index] = (struct call_event){
		.header = {.host_tid = tid, .time_ns = index + 1},
		.request = request,
		.vm_flags = request.prot,
		.mappings = shared->counts_mappings ? count_own_mappings() : 0,
	};
	return result;
}

static void random_call(uint32_t tid, uint64_t *generator, struct block *block)
{
	uint32_t prot = (uint32_t[]){PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE}[next_random(generator, 3)];
	uint64_t pages = 1 + next_random(generator, MAX_PAGES);

	if (!block->pages) {
		struct call_request map = {
			.call = CALL_MMAP, .length = pages * PAGE - 1, .prot = prot, .flags = ANON};

		*block = (struct block){perform(tid, generator, map), pages, prot, true};
		return;
	}

	uint64_t first = next_random(generator, block->pages), choice = next_random(generator, 8);
	struct call_request request = {
		.address = block->start + first * PAGE,
		.length = (1 + next_random(generator, block->pages - first)) * PAGE,
		.prot = prot,
	};

	if (choice < 2 && block->uniform) {
		request = (struct call_request){.call = CALL_MREMAP,
						.address = block->start,
						.old_length = block->pages * PAGE,
						.length = pages * PAGE,
						.prot = block->prot,
						.flags = MREMAP_MAYMOVE};
		block->start = perform(tid, generator, request);
		block->pages = pages;
	} else if (choice < 5) {
		first = choice == 4 ? first : 0;
		perform(tid, generator,
			(struct call_request){.call = CALL_MUNMAP,
					      .address = block->start + first * PAGE,
					      .length = (block->pages - first) * PAGE});
		block->pages = first;
	} else {
		request.call = choice == 5 ? CALL_MPROTECT : choice == 6 ? CALL_MMAP : CALL_MADVISE;
		request.flags = request.call == CALL_MMAP ? ANON | MAP_FIXED : MADV_DONTDUMP;
		perform(tid, generator, request);
		block->uniform = false;
	}
}

static void *work(void *argument)
{
	uint32_t tid = *(uint32_t *)argument;
	uint64_t generator = hash_mix(shared->seed, tid);
	struct block blocks[SLOTS] = {0};

	pthread_barrier_wait(&shared->barrier);
	pthread_barrier_wait(&shared->barrier);
	for (int i = 0; i < CALLS_PER_THREAD; i++)
		random_call(tid, &generator, &blocks[next_random(&generator, SLOTS)]);
	pthread_barrier_wait(&shared->barrier);
	pause();
	return NULL;
}

static pid_t start_child(unsigned threads)
{
	static uint32_t tids[MAX_THREADS] = {1, 2, 3, 4};
	pid_t child = fork();
	pthread_t thread;

	if (child)
		return child;
	for (unsigned i = 1; i < threads; i++)
		pthread_create(&thread, NULL, work, &tids[i]);
	work(tids);
	_exit(1);
}

static void seed_model(const struct proc_mapping *mapping, void *space)
{
	space_list(space, &mapping->listed, true, 0);
}

struct comparison {
	const struct space *space;
	uint64_t bytes;
	uint64_t data;
	uint64_t wrong;
};

static void compare(const struct proc_mapping *mapping, void *context)
{
	struct comparison *comparison = context;
	const struct listed_mapping *real = &mapping->listed;
	uint64_t covered = 0;

	for_each_region(region, &comparison->space->mapped, real->start, real->end)
		if ((region->flags & PROTECTION) == (real->flags & PROTECTION))
			covered += smaller(region->end, real->end) - larger(region->start, real->start);
	comparison->wrong += covered != real->end - real->start;
	comparison->bytes += real->end - real->start;
	comparison->data += is_data(real->flags) ? real->end - real->start : 0;
}

/* Returns how many mappings arrived before the unmapping that made room for them. */
static size_t replay(struct space *space)
{
	size_t overtakings = 0;

	for (size_t i = 0; i < shared->logged; i++) {
		struct origin *origin = origin_new(&shared->log[i].header);
		size_t before = space->overtaken_count;

		space_apply_call(space, &shared->log[i], origin);
		overtakings += space->overtaken_count > before;
		origin_unref(origin);
	}
	return overtakings;
}

static size_t check_one_run(uint64_t seed, unsigned threads)
{
	struct space *space = space_new(true);
	struct comparison comparison = {.space = space};
	pthread_barrierattr_t between_processes;
	uint64_t model_bytes = 0;
	int model_mappings = 0;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	shared->seed = seed;
	shared->counts_mappings = threads == 1;
	pthread_barrierattr_init(&between_processes);
	pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &between_processes, threads + 1);
	alarm(120); /* a child that dies would leave this at a barrier */

	pid_t child = start_child(threads);

	pthread_barrier_wait(&shared->barrier);
	proc_read_maps(child, seed_model, space);
	history_sample(space, 1, true);
	pthread_barrier_wait(&shared->barrier);
	pthread_barrier_wait(&shared->barrier);

	size_t overtakings = replay(space);
	int real_mappings = proc_read_maps(child, compare, &comparison);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	for_each_region(region, &space->mapped, 0, UINT64_MAX) {
		model_bytes += region->end - region->start;
		model_mappings += space_starts_mapping(region);
	}
	assert_int_equal(shared->logged, threads * CALLS_PER_THREAD);
	assert_int_equal(comparison.wrong, 0);
	assert_int_equal(model_bytes, comparison.bytes);
	assert_int_equal(space->mapped.totals->bytes, comparison.bytes);
	assert_int_equal(space->mapped.totals->data, comparison.data);
	assert_int_equal(space->overtaken_count, 0);
	/* The kernel's count says that it kept a new range apart from a neighbour, but not from which. */
	if (shared->counts_mappings)
		assert_in_range(model_mappings, real_mappings - 3, real_mappings + 3);
	space_unref(space);
	munmap(shared, sizeof(*shared));
	return overtakings;
}

TEST(one_thread_gives_the_same_ranges_and_nearly_as_many_mappings)
{
	for (uint64_t seed = test_seed(); seed < test_seed() + 8; seed++)
		assert_int_equal(check_one_run(seed, 1), 0);
}

TEST(four_threads_out_of_order_give_the_same_ranges)
{
	size_t overtakings = 0;

	for (uint64_t seed = test_seed(); seed < test_seed() + 20; seed++)
		overtakings += check_one_run(seed, MAX_THREADS);
	assert_true(overtakings > 0);
}

RUN_TESTS(CASE(one_thread_gives_the_same_ranges_and_nearly_as_many_mappings),
	  CASE(four_threads_out_of_order_give_the_same_ranges))
