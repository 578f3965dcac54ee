/*
 * Merges the kernel log with the probes' records, in the order in which they happened.
 *
 * An Xid is seen twice. Its line has the owner's pid, and is written first. Its kprobe has no pid, but fires
 * even when the driver does not log or the log has been overrun. So a line always counts, and a kprobe's
 * record only if no line accounts for it.
 */
#pragma once

#include "user/klog/live/kernel_log.h"
#include "user/klog/live/log_cursor.h"
#include "user/klog/parse/gpu_log.h"
#include "user/klog/parse/oom_log.h"

#define UNJOINED_XIDS 64
#define EARLIER_OOMS 7

/* A kill that was logged after the last run with this --state, and before this one. */
struct missed_oom_event {
	struct event header;
	const struct oom_report *report;
};

struct log_feed {
	event_handler *handle; /* gets each EVENT_GPU_REPORT and EVENT_MISSED_OOM */
	void *context;
	struct kernel_log log;
	struct hook_state hook;
	struct log_cursor cursor;
	bool is_catching_up;
	bool may_be_inside_report; /* of a kill that the last run has told of */
	uint64_t gpu_lines;
	struct gpu_log gpu;
	/* Lines whose twins from the kprobe have yet to come. */
	struct unjoined_xid {
		char pci[PCI_SIZE];
		unsigned xid;
		uint64_t count;
		uint64_t latest_ns;
	} unjoined[UNJOINED_XIDS];
	struct oom_log oom;
	struct oom_report
		earlier_ooms[EARLIER_OOMS]; /* newest first: the log can be a little ahead of the ring */
};

/* `feed` is all zero. `state` is the --state file, or NULL. Complains if it fails. Close it either way. */
int log_feed_open(struct log_feed *feed, const char *state, event_handler *handle, void *context);
void log_feed_close(struct log_feed *feed);

/* Reads what was logged since the last run, if there was one. */
void log_feed_catch_up(struct log_feed *feed);

void log_feed_read(struct log_feed *feed, uint64_t until_ns);
void log_feed_add_xid(struct log_feed *feed, const struct xid_event *xid);

/* The latest report on `cgroup`, which is empty for the machine, or NULL. */
const struct oom_report *log_feed_find_oom(struct log_feed *feed, const char *cgroup);

/* The latest report in which the OOM killer found nobody to kill, or NULL. */
const struct oom_report *log_feed_find_deadlock(struct log_feed *feed);

/* Call it only when all that has been handed on has been written, so that a kill loses nothing. */
void log_feed_save_position(struct log_feed *feed);
