/*
 * Finds who keeps the memory by which one process grows, with no knowledge of its allocator.
 *
 * Memory that is reused is written again and again, and memory that is kept is written by its owner and then
 * left alone. So a watchpoint goes on a word just ahead of the heap's edge. Once the process has grown on for
 * a while with no write to that word, its last writer is taken to keep it. Time is measured in growth
 * throughout.
 *
 * While any debug register is set, some processors copy and clear small blocks several times as slowly. So
 * words are watched in rounds, which grow further apart, and none is watched in a process that has stopped
 * growing.
 */
#pragma once

#include "user/engine/heap/watchpoints.h"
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
	uint64_t surroundings[WRITE_SURROUNDINGS / sizeof(uint64_t)]; /* at the latest write */
	unsigned waits; /* for the edge to reach it */
	unsigned handovers; /* from one writer to another */
	bool has_gap; /* a write after the latest may have gone unseen */
};

struct word_sampler {
	struct watched_word words[WATCHED_WORDS];
	uint64_t quiet; /* how much the process must grow with no write to a word */
	uint64_t started_at;
	uint64_t round_at; /* when the latest round of words began */
	uint64_t round_ns;
	uint64_t round_weight; /* of each of them */
	size_t round_left;
	uint64_t rate; /* of growth, up to that round */
	uint64_t rose_ns;
	uint64_t longest_pause_ns; /* between two rises */
	uint64_t next_aim_ns;
	uint64_t unclaimed; /* growth that no word stands for yet */
	uint8_t verdicts; /* of the latest first checks: a set bit for each word that had changed */
	uint64_t checked_ns;
	uint64_t budget_ns; /* when the traps so far will have been earned */
	uint64_t trapped_ns;
	struct touch_event touch; /* the latest, until a word has been aimed by it */
	bool only_in_malloc; /* a collector moves the rest, or sweeps it too seldom */
	bool has_other_malloc; /* than glibc's, which may also use the main heap */
	size_t most_words;
};

void sampler_start(struct word_sampler *sampler, const struct process *process);
void sampler_stop(struct word_sampler *sampler);

void sampler_hear_thread(struct word_sampler *sampler, struct probes *probes, uint32_t tid);
void sampler_hear_touch(struct word_sampler *sampler, struct probes *probes, const struct touch_event *touch);
void sampler_hear_write(struct word_sampler *sampler, const struct write_event *write);

bool sampler_is_watching(const struct word_sampler *sampler);

/* Judges, checks and aims. Returns when it next wants to. */
uint64_t sampler_tend(struct word_sampler *sampler, struct probes *probes, struct process *process,
		      uint64_t now);
