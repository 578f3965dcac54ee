/* A format for reports: text, JSON Lines, or top's list of recent findings. */
#pragma once

#include "user/model/finding/tally.h"
#include "user/output/sink.h"

struct trace_start {
	const char *subject; /* what is traced, in words */
	const char *kernel;
	enum wire_detail_level detail;
	bool until_stopped;
	const struct hook_state *hooks;
	size_t hook_count;
};

struct trace_end {
	uint64_t events;
	uint64_t lost;
	uint64_t processes;
	uint64_t findings[SEVERITY_COUNT];
	const char *notice_cause; /* of the latest notice */
};

struct output {
	struct sink *sink;
	bool verbose;
	bool colour;
	bool to_journal; /* each line begins with its priority */
	/* Unwinding is spared for what will not be shown. */
	bool shows_notices;
	bool shows_descendants;
	bool shows_pictures;
	void *context; /* for a format that keeps what it is given */
	void (*start)(const struct output *output, const struct trace_start *start);
	void (*finding)(const struct output *output, const struct finding *finding);
	/* `in_report` says that a death's report, which has the count too, comes next. */
	void (*repeat)(const struct output *output, const struct finding *finding, bool in_report);
	void (*call)(const struct output *output, const struct identity *process,
		     const struct wire_call *call);
	void (*process)(const struct output *output, const struct process_summary *summary);
	/* A sentence for people. NULL in a format that has no place for one. */
	void (*remark)(const struct output *output, const char *remark);
	void (*end)(const struct output *output, const struct trace_end *end);
	/* A saved log has only findings, and then this. */
	void (*tally)(const struct output *output, const struct log_tally *tally);
};

struct output text_output(struct sink *sink, bool verbose);
struct output json_output(struct sink *sink);
