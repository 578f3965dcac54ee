/* Somewhere that findings go: text, JSON Lines, metrics, or top's list. Several can be on at once. */
#pragma once

#include "user/model/finding/fold.h"
#include "user/model/finding/tally.h"
#include "user/model/finding/trace.h"
#include "user/model/finding/vitals.h"
#include "user/output/sink.h"

#define MOST_OUTPUTS 8

/* Any of its functions may be NULL. */
struct output {
	struct sink *sink; /* NULL if it writes no stream */
	void *context;
	bool verbose;
	bool colour;
	bool to_journal; /* each line begins with its priority */
	/* Unwinding is spared for what will not be shown. */
	bool shows_notices;
	bool shows_causes; /* a notice after all, once a death has followed from it */
	bool shows_descendants;
	bool shows_pictures;
	bool shows_keepers; /* in the standings, for which growing processes go to full detail */
	void (*start)(const struct output *output, const struct trace_start *start);
	/* Also for the summary of a process. */
	void (*finding)(const struct output *output, const struct finding *finding,
			const struct delivery *delivery);
	/* `in_report` says that a death's report, which has the count too, comes next. */
	void (*repeat)(const struct output *output, const struct finding *finding, bool in_report);
	/* For each finding and each of its repeats, at once, and whether or not it is shown. */
	void (*count)(const struct output *output, const struct finding *finding, uint64_t times,
		      uint64_t time_ns);
	void (*call)(const struct output *output, const struct identity *process,
		     const struct call_event *call);
	/* A sentence for people. */
	void (*remark)(const struct output *output, const char *remark);
	/* Returns an error, of which it has complained, only if the trace should not start for it. */
	int (*vitals)(const struct output *output, const struct vitals *vitals);
	void (*end)(const struct output *output, const struct trace_end *end);
	/* A saved log has only findings, and then this. */
	void (*tally)(const struct output *output, const struct log_tally *tally);
	void (*close)(const struct output *output);
};

struct outputs {
	struct output each[MOST_OUTPUTS];
	size_t count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `output` is declared here, and `member` is a member's name */
#define for_each_output(output, all, member)                                                                 \
	for (const struct output *output = (all)->each; output < (all)->each + (all)->count; output++)       \
		if (output->member)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What the command line asks of the outputs. */
struct output_wishes {
	struct sink *sink; /* where the report goes */
	bool json;
	bool verbose;
	bool is_monitor; /* of a cgroup or the machine, and so likely a service */
	const char *textfile;
	const char *store;
	const char *state;
};

/* Each output's folder has one. Returns 1 if it is wished for and has filled `output`, 0 if it is not, or an
 * error of which it has complained. */
typedef int output_opener(const struct output_wishes *wishes, struct output *output);
