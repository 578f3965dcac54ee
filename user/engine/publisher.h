/* The way out: completes a finding, and hands it to each output that wants it and has room. */
#pragma once

#include "user/engine/tracker.h"
#include "user/engine/workloads.h"
#include "user/model/finding/ration.h"

struct publisher {
	const struct outputs *outputs;
	const struct tracker *tracker;
	struct known_container *containers;
	struct ration ration; /* for pictures */
	struct trace_end totals;
	/* Whether any output does. */
	bool shows_descendants;
	bool shows_keepers;
	bool shows_pictures;
	bool shows_vitals;
	bool has_urgent_counts; /* that the vitals should not wait their usual time to tell */
	int vitals_error;
};

void publisher_init(struct publisher *publisher, const struct outputs *outputs,
		    const struct tracker *tracker);

/* For a finding that does not repeat. Releases it, as publish_death() does. */
void publish(struct publisher *publisher, struct process *process, struct finding *finding);

/* The first of a fold is told at once, and the rest as a count. This does nothing if it has been told. */
void publish_fold(struct publisher *publisher, struct process *process, struct fold *fold);
void count_repeats(struct publisher *publisher, struct fold *fold, uint64_t times, uint64_t time_ns);

/* For the outputs that only count, when the fold's own count has been raised already. */
void publish_count(struct publisher *publisher, const struct fold *fold, uint64_t times);

/* `death` is the finding that comes next, or NULL. Without `final`, repeats are told ever more rarely. */
void publish_repeats(struct publisher *publisher, struct fold *fold, const struct finding *death, bool final);
void publish_all_repeats(struct publisher *publisher, struct fold *list, const struct finding *death,
			 bool final);

/* After the failure behind it, and the last repeats of its process. */
void publish_death(struct publisher *publisher, struct process *process, struct finding *death);

/* Unless it was `asked` for, one of a descendant goes only to the outputs that show those. */
void publish_summary(struct publisher *publisher, struct process *process, struct finding *summary,
		     bool asked);

void publish_call(struct publisher *publisher, const struct process *process, const struct call_event *call);
void publish_remark(struct publisher *publisher, const char *remark);
void publish_vitals(struct publisher *publisher, const struct vitals *vitals);

void publisher_flush(const struct publisher *publisher);

/* Over all outputs: how much waits for a reader, and how many things found no room. */
size_t publisher_backlog(const struct publisher *publisher);
uint64_t publisher_dropped(const struct publisher *publisher);
