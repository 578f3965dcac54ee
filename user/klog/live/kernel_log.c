#include "user/klog/live/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/klog/live/log_clock.h"

/* The priority's upper bits are the facility, and only the kernel may use facility 0. */
#define KERNEL_PRIORITIES 8

#define CLOCK_CHECK_INTERVAL SECOND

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

/* Failing a measured offset, the time at which the line is read. */
static uint64_t monotonic_of(struct kernel_log *log, uint64_t stamp_ns)
{
	uint64_t now = monotonic_ns();

	if (!log->clock_checked_ns || now > log->clock_checked_ns + CLOCK_CHECK_INTERVAL) {
		log->clock_known = log_clock_offset(&log->clock_offset_ns);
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
	log->line = (struct log_line){message, true, {.time_ns = monotonic_of(log, microseconds * 1000)}};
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
