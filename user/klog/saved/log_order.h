/*
 * Hands a saved log's lines on oldest first, and each only once. A log can be newest first, as from
 * journalctl -r, and two files can hold the same lines, as kern.log and syslog do. So can two
 * parts of one file, as in a bug report.
 */
#pragma once

#include <stddef.h>

#include "user/klog/saved/log_prefix.h"

typedef void log_line_handler(const struct log_line *line, void *context);

struct log_order {
	log_line_handler *handle;
	void *context;
	struct held_line **held;
	size_t held_count;
	size_t held_bytes;
	int64_t forwardness; /* of this file: steps forward in time, less steps back */
	uint64_t section; /* counts the places where another log may begin inside a file */
	bool backwards; /* the lines that were last handed on */
	struct prefixed_line previous; /* the latest line with a time; its message is gone */
	char host[HOST_SIZE]; /* of the latest line */
	struct seen_line *seen;
};

/* `line` has its file and line number. */
void log_order_add(struct log_order *order, struct prefixed_line *line);

void log_order_flush(struct log_order *order);

/* Flushes, and forgets the file's direction. */
void log_order_end_file(struct log_order *order);

void log_order_release(struct log_order *order);
