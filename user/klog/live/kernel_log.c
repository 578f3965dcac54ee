#include "user/klog/live/kernel_log.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/clock.h"
#include "user/base/scan.h"

/* The priority's upper bits are the facility, and only the kernel may use facility 0. */
#define KERNEL_PRIORITIES 8

#define CLOCK_CHECK_INTERVAL SECOND
#define CLOCK_TRIES 3

struct hook_state kernel_log_open(struct kernel_log *log)
{
	struct hook_state state = {
		.name = "kernel_log", .purpose = "GPU errors and their owners", .wanted = true};

	log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	state.attached = log->fd >= 0;
	if (!state.attached)
		set_text(state.problem,
			 "cannot read /dev/kmsg (%s), so Xids name no process; it needs CAP_SYSLOG",
			 strerror(errno));
	return state;
}

void kernel_log_close(struct kernel_log *log)
{
	close_descriptor(&log->fd);
}

/*
 * perf stamps its records with the log's clock too, so memtrace has one made: by renaming itself to its own
 * name. Returns how far the offset can be out, or UINT64_MAX for no record.
 */
static uint64_t measure_offset(const struct perf_event_mmap_page *page, int64_t *offset_ns)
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
	for (int i = 0; i < CLOCK_TRIES; i++) {
		int64_t offset = 0;
		uint64_t error = measure_offset(page, &offset);

		if (error < best) {
			best = error;
			*offset_ns = offset;
		}
	}
	(void)munmap(page, size);
	return best != UINT64_MAX;
}

/*
 * The kernel stamps its log with the scheduler's clock, which drifts from the probes' monotonic one by
 * seconds a day. Which came first, an Xid or a free, can only be told once the two are lined up. Failing a
 * measured offset, this is the time at which the line is read.
 */
static uint64_t monotonic_of(struct kernel_log *log, uint64_t stamp_ns)
{
	uint64_t now = monotonic_ns();

	if (!log->clock_checked_ns || now > log->clock_checked_ns + CLOCK_CHECK_INTERVAL) {
		log->clock_known = false;
		/* A try fails if memtrace is moved to another CPU meanwhile. */
		for (int i = 0; i < CLOCK_TRIES && !log->clock_known; i++)
			log->clock_known = measure_on_this_cpu(&log->clock_offset_ns);
		log->clock_checked_ns = now;
	}

	int64_t time_ns = (int64_t)stamp_ns + log->clock_offset_ns;

	return log->clock_known ? smaller(time_ns > 0 ? time_ns : 0, now) : now;
}

/* "priority,sequence,microseconds,flags;message\n", and then optional lines of context. */
static bool parse_record(struct kernel_log *log)
{
	char *message = strchr(log->record, ';');
	const char *cursor = log->record;
	uint64_t priority, sequence, microseconds;

	if (!message || !scan_decimal(&cursor, &priority) || !scan_literal(&cursor, ",") ||
	    !scan_decimal(&cursor, &sequence) || !scan_literal(&cursor, ",") ||
	    !scan_decimal(&cursor, &microseconds))
		return false;
	if (sequence < log->first_wanted)
		return false;
	if (log->next_sequence && sequence > log->next_sequence)
		log->lost += sequence - log->next_sequence;
	log->next_sequence = sequence + 1;
	if (priority >= KERNEL_PRIORITIES)
		return false;
	message[strcspn(message, "\n")] = '\0';
	unescape_hex(++message);
	log->line = (struct log_line){message, true,
				      .place = {.time_ns = monotonic_of(log, microseconds * 1000)}};
	return true;
}

const struct log_line *kernel_log_next(struct kernel_log *log, uint64_t until_ns)
{
	while (log->fd >= 0 && !log->has_line) {
		ssize_t length = read(log->fd, log->record, sizeof(log->record) - 1);

		/* An overrun. The gap in the sequence will say how long it was. */
		if (length < 0 && errno == EPIPE)
			continue;
		if (length <= 0)
			return NULL;
		log->record[length] = '\0';
		log->has_line = parse_record(log);
	}
	if (!log->has_line || (log->clock_known && log->line.place.time_ns > until_ns))
		return NULL;
	log->has_line = false;
	return &log->line;
}

uint64_t kernel_log_position(const struct kernel_log *log)
{
	return log->next_sequence - log->has_line;
}

void kernel_log_resume(struct kernel_log *log, uint64_t sequence)
{
	log->has_line = false;
	log->first_wanted = log->next_sequence = sequence;
	(void)lseek(log->fd, 0, SEEK_SET);
}
