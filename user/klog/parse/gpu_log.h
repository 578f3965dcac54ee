/*
 * Makes one event of the lines that one GPU error takes, however the lines of several GPUs interleave.
 * An event is handed over as soon as it has all that matters, or else when its lines have stopped.
 */
#pragma once

#include "user/klog/parse/gpu_line.h"

#define GPU_OPEN_REPORTS_CAP 64

typedef void gpu_event_handler(const struct gpu_event *event, void *context);

struct gpu_log {
	gpu_event_handler *handle;
	void *context;
	uint64_t patience_ns; /* for the next line of an error */
	struct gpu_cards cards;
	struct gpu_report *open;
	char latest_intel[PCI_SIZE]; /* the card that a record's later lines are of */
};

/* Any driver's line. */
enum gpu_part gpu_line_parse(const struct log_line *line, struct gpu_event *part);

/* Takes a line without a marker, if it is a field of the record that is open. */
void gpu_log_read_field(struct gpu_log *log, const struct log_line *line);

void gpu_log_add(struct gpu_log *log, enum gpu_part kind, const struct gpu_event *part);

/* Hands over the errors that have had no line for too long by `time_ns`. */
void gpu_log_settle(struct gpu_log *log, uint64_t time_ns);

/* Whether an error that is still open names this process. */
bool gpu_log_names(const struct gpu_log *log, uint32_t host_pid);

/* Whether an error is waiting for more lines. */
bool gpu_log_is_waiting(const struct gpu_log *log);

/* Hands over them all. */
void gpu_log_flush(struct gpu_log *log);

void gpu_log_release(struct gpu_log *log);
