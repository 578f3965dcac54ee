/* Picks from the kernel's OOM report what no probe can read: how the cgroup was filled at the kill. */
#pragma once

#include "user/model/event.h"

struct oom_log {
	struct oom_report report;
	bool in_statistics;
	char statistics[4096];
};

/* `message` is one record of the log, which may have several lines. */
void oom_log_read(struct oom_log *log, const char *message, uint64_t time_ns);
