/* Reads /dev/kmsg: first what it holds already, and then each record as it comes. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/event/log_line.h"

struct kernel_log {
	int fd;
	uint64_t next_sequence;
	uint64_t first_wanted;
	uint64_t lost;
	int64_t clock_offset_ns;
	uint64_t clock_checked_ns;
	bool clock_known;
	bool has_line; /* one has been read, and is not due yet */
	struct log_line line;
	char record[8192];
};

/* Without the log memtrace runs on, so the result is a hook's state, not an error. */
struct hook_state kernel_log_open(struct kernel_log *log);
void kernel_log_close(struct kernel_log *log);

/* The next line that the kernel itself wrote, if it did so by `until_ns`. Valid until the next call. */
const struct log_line *kernel_log_next(struct kernel_log *log, uint64_t until_ns);

/* The number of the first record that has not been handed out. */
uint64_t kernel_log_position(const struct kernel_log *log);

/* Goes back to that record. Those that have been overwritten since count as lost. */
void kernel_log_resume(struct kernel_log *log, uint64_t sequence);
