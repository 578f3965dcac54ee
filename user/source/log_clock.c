/* perf stamps its records with the log's clock too, so memtrace has one made: by renaming itself to its own
 * name. */
#include "user/source/log_clock.h"

#include <linux/perf_event.h>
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
	uint64_t head = page->data_head, stamp;
	char name[16] = "";

	(void)prctl(PR_GET_NAME, name);

	uint64_t before = monotonic_ns();

	(void)prctl(PR_SET_NAME, name);

	uint64_t after = monotonic_ns(), end = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);

	if (end == head || end > page->data_size)
		return UINT64_MAX;
	/* The time ends the record. */
	stamp = *(const uint64_t *)((const char *)page + page->data_offset + end - sizeof(stamp));
	*offset_ns = (int64_t)(before + (after - before) / 2 - stamp);
	return after - before;
}

bool log_clock_offset(int64_t *offset_ns)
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
	auto_close int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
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
