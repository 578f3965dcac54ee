/* Follows /dev/kmsg from now on. */
#pragma once

#include "user/model/event.h"

struct kernel_log {
	int fd;
	uint64_t next_sequence; /* 0 until the first record */
	uint64_t lost;
	char record[8192];
};

/* Without the log memtrace runs on, so the result is a hook's state, not an error. */
struct hook_state kernel_log_open(struct kernel_log *log);
void kernel_log_close(struct kernel_log *log);

/* The next message that the kernel itself wrote, or NULL when there is none for now. */
const char *kernel_log_next(struct kernel_log *log);
