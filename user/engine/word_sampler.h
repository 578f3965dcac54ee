/*
 * Finds who keeps the memory by which one process grows, with no knowledge of its allocator.
 *
 * Memory that is reused is written again and again, and memory that is kept is written by its owner and then
 * left alone. So a watchpoint goes on a word just ahead of the heap's edge. Once the process has grown on for
 * a while with no write to that word, its last writer is taken to keep it. Time is measured in growth
 * throughout.
 */
#pragma once

#include "user/engine/watchpoints.h"
#include "user/model/process.h"

/* Of the processor's four, so that a debugger can have one. */
#define WATCHED_WORDS 3

struct watched_word {
	struct watchpoint watchpoint;
	uint64_t due_at; /* when it is judged, unless it is written again */
	uint64_t weight;
	uint64_t value;
	struct origin *writer; /* the latest */
	unsigned writes;
	unsigned handovers; /* from one writer to another */
	bool has_gap; /* a write after the latest may have gone unseen */
};

struct word_sampler {
	struct watched_word words[WATCHED_WORDS];
	uint64_t quiet; /* how much the process must grow with no write to a word */
	uint64_t aimed_at;
	uint64_t aimed_ns;
	uint64_t next_aim_ns;
	uint64_t unclaimed; /* growth that no word stands for yet */
	uint8_t verdicts; /* of the latest first checks: a set bit for each word that had changed */
	uint64_t checked_ns;
	uint64_t budget_ns; /* when the traps so far will have been earned */
	uint64_t trapped_ns;
	struct touch_event touch; /* the latest, until a word has been aimed by it */
	bool only_in_malloc; /* a collector moves the rest, or sweeps it too seldom */
	size_t most_words;
};

void sampler_start(struct word_sampler *sampler, const struct process *process);
void sampler_stop(struct word_sampler *sampler);

void sampler_hear_touch(struct word_sampler *sampler, struct probes *probes, const struct touch_event *touch);
void sampler_hear_write(struct word_sampler *sampler, const struct write_event *write);

/* Judges, checks and aims. Returns when it next wants to. */
uint64_t sampler_tend(struct word_sampler *sampler, struct probes *probes, struct process *process,
		      uint64_t now);
