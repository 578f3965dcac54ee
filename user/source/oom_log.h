/* Picks from the kernel's OOM report what no probe can read: how the cgroup was filled at the kill. */
#pragma once

#include "user/model/event.h"

struct oom_log {
	struct oom_report report;
	struct oom_report earlier[7]; /* newest first: the log can be read ahead of the probes' records */
	bool in_statistics;
	char statistics[4096];
};

/* `message` is one record of the log, which may have several lines. */
void oom_log_read(struct oom_log *log, const char *message, uint64_t time_ns);

/* The latest report on `cgroup`, or NULL. */
const struct oom_report *oom_log_find(const struct oom_log *log, const char *cgroup);
