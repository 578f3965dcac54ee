/* perf stamps its records with the log's clock too, so memtrace has one made: by renaming itself to its own
 * name. */
#include "user/klog/live/log_clock.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/memory.h"

#define TRIES 3

/* Returns how far the offset can be out, or UINT64_MAX for no record. */
static uint64_t measure(const struct perf_event_mmap_page *page, int64_t *offset_ns)
{
	uint64_t stamp;
	char name[16] = "";

	(void)prctl(PR_GET_NAME, name);

	/* Another task's record will do as well, if it was made between these two times. */
	uint64_t before = monotonic_ns(), head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);

	(void)prctl(PR_SET_NAME, name);

	uint64_t end = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), after = monotonic_ns();

	if (end == head || end > page->data_size)
		return UINT64_MAX;
	/* The time ends the record. */
	stamp = *(const uint64_t *)((const char *)page + page->data_offset + end - sizeof(stamp));
	*offset_ns = (int64_t)(before + (after - before) / 2 - stamp);
	return after - before;
}

/* An event for a task would have the kernel patch its scheduler, each time that it is opened and closed. */
static bool measure_on_this_cpu(int64_t *offset_ns)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.comm = 1,
		.exclude_kernel = 1,
	};
	auto_close int fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	size_t size = 2 * (size_t)getpagesize();
	void *page = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	uint64_t best = UINT64_MAX;

	if (page == MAP_FAILED)
		return false;
	for (int i = 0; i < TRIES; i++) {
		int64_t offset = 0;
		uint64_t error = measure(page, &offset);

		if (error < best) {
			best = error;
			*offset_ns = offset;
		}
	}
	(void)munmap(page, size);
	return best != UINT64_MAX;
}

/* A try fails if memtrace is moved to another CPU meanwhile. */
bool log_clock_offset(int64_t *offset_ns)
{
	for (int i = 0; i < TRIES; i++)
		if (measure_on_this_cpu(offset_ns))
			return true;
	return false;
}
