/* Picks the kernel's messages that may matter out of saved logs of any form. */
#pragma once

#include "user/klog/saved/keywords.h"
#include "user/klog/saved/log_json.h"
#include "user/klog/saved/log_order.h"
#include "user/klog/saved/text_file.h"

#define UNWRAPPED_CAP 8192

struct saved_log {
	struct keywords keywords;
	struct log_order order;
	struct log_json json;
	uint64_t lines; /* of all files */
	uint64_t long_lines;
	uint64_t quoted_events; /* in lines that a program wrote */

	/* Of the file that is being read. */
	struct text_file file;
	uint64_t line;
	uint64_t look_until_line; /* up to here every line is looked at, with a keyword or without */
	unsigned open_reports;
	bool has_waiting;
	uint64_t waiting_line; /* its last */
	struct prefixed_line waiting; /* in case a mail program has wrapped it */
	char waiting_text[UNWRAPPED_CAP];
};

void saved_log_init(struct saved_log *log, log_line_handler *handle, void *context);
void saved_log_release(struct saved_log *log);

/* `name` is clean, and must outlast the findings. The descriptor stays the caller's. */
void saved_log_begin_file(struct saved_log *log, int fd, const char *name);

/* Reads the file's next block. With TEXT_IDLE and TEXT_END, every line so far has been handed on. */
enum text_state saved_log_read(struct saved_log *log);
