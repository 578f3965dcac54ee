/* Puts the kernel's OOM reports together from their lines, in the wordings of Linux 3.10 and later. */
#pragma once

#include "user/model/event/logged.h"

typedef void oom_report_handler(const struct oom_report *report, void *context);

struct oom_log {
	oom_report_handler *handle; /* gets one report for each victim, and one that was cut short of any */
	void *context;
	struct oom_draft *draft;
	uint32_t last_victim;
	uint64_t last_kill_ns;
};

/* The message may have several lines. */
void oom_log_read(struct oom_log *log, const struct log_line *line);

/* The report that has not been handed over yet, or NULL. */
const struct oom_report *oom_log_open_report(struct oom_log *log);

void oom_log_flush(struct oom_log *log);
void oom_log_release(struct oom_log *log);

/* Whether a line without a marker has the form of a task's row or a cgroup's statistic. */
bool oom_log_is_detail(const char *message);
