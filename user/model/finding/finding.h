/*
 * A diagnosis, with the evidence for it. A trace and a saved file both give this struct, and every output
 * takes it. fields.c names the facts that JSON writes and reads back; docs/json.md is their public face. What
 * has been told of a finding, and to whom, is no part of it: see delivery in fold.h.
 */
#pragma once

#include "user/model/event/workload.h"
#include "user/model/finding/card.h"
#include "user/model/finding/evidence.h"
#include "user/model/finding/filling.h"
#include "user/model/finding/keepers.h"
#include "user/model/finding/pictures.h"
#include "user/model/stack/origin.h"

#define FINDING_ID_SIZE 40

/* Past this, readers that use doubles would round. */
#define LARGEST_EXACT_NUMBER (1ULL << 53)

/* What memtrace could not see. */
enum gap {
	GAP_LIGHT_DETAIL = 1 << 0,
	GAP_LOST_EVENTS = 1 << 1,
	GAP_TOO_MANY_REGIONS = 1 << 2,
	GAP_INFERRED_LIMIT = 1 << 3,
	GAP_NO_HISTORY = 1 << 4,
	GAP_PARTIAL_HISTORY = 1 << 5,
	GAP_NOT_IN_PERF_MAP = 1 << 6,
	GAP_OLDER_GPU_RANGES = 1 << 7,
	GAP_NO_GPU_RANGES = 1 << 8,
	GAP_GPU_PAGE = 1 << 9,
	GAP_CARVED_GPU_RANGES = 1 << 10,
	GAP_CUT_SHORT = 1 << 11,
	GAP_NO_REPORT = 1 << 12,
	GAP_LATE_DETAIL = 1 << 13,
	GAP_RELEASED_SINCE = 1 << 14,
	GAP_FEW_SAMPLES = 1 << 15,
	GAP_NO_WATCHPOINTS = 1 << 16,
	GAP_WATCHPOINTS_OFF = 1 << 17,
	GAP_FREES_UNSEEN = 1 << 18,
	GAP_NO_PROFILE = 1 << 19,
	GAP_MOVING_HEAP = 1 << 20,
	GAP_UNWRITTEN = 1 << 21,
	GAP_NOT_RUNNING = 1 << 22,
	GAP_WHICH_CARD = 1 << 23,
	GAP_INFERRED_CARD = 1 << 24,
	GAP_CARD_SIZE = 1 << 25,
	GAP_MANAGED_PAGES = 1 << 26,
	GAP_REUSED_GPU_BLOCKS = 1 << 27,
};

/* Made once, in user/words/. Everywhere else they are only copied. */
struct words {
	char summary[448];
	char access[192]; /* what the processor or the GPU said of it */
	char reading[960];
	char advice[960];
	char missing[640];
	/* For a saved log: what would catch the rest next time, and what that would show. */
	char command[384];
	char command_gain[80];
	char plain_advice[512]; /* `advice` ends with the command, and this does not */
};

/* What was done to the range at fault. */
enum deed {
	DEED_MAPPED,
	DEED_PROTECTED,
	DEED_FREED,
	DEED_REMAPPED, /* what has been there since */
	DEEDS,
};

struct past_call {
	enum call call; /* CALL_NONE if it was not seen */
	bool before_trace;
	bool estimated; /* the stack is of another call from the same place */
	uint32_t tid;
	uint64_t age_ns;
	char thread[NAME_SIZE];
	struct stack *stack;
};

/* A scalar of a finding as JSON has it, under its whole path: "evidence.range.bytes". */
struct saved_fact {
	char *key;
	char *text;
	enum fact_form {
		FACT_TEXT,
		FACT_NUMBER,
		FACT_FLAG,
	} form;
};

struct finding {
	char id[FINDING_ID_SIZE];
	enum kind kind;
	enum cause cause;
	enum severity severity;
	bool certain;
	uint64_t count;
	uint64_t time_ns; /* good only for the distance to its other times */
	uint64_t wall_ns; /* since 1970; 0 if unknown */
	struct log_place place;
	struct identity process;
	struct workload workload;
	struct finding *caused_by;
	char cause_id[FINDING_ID_SIZE];
	struct stack *stack;
	struct past_call deeds[DEEDS];
	struct sites sites; /* a failed call keeps them, for a death that follows */
	struct resident_growth growth;
	struct keepers keepers;
	struct census census;
	struct filling filling;
	struct card_filling card;
	union {
		struct limit_evidence limit;
		struct crash_evidence crash;
		struct oom_evidence oom;
		struct killed_evidence killed;
		struct thrashing_evidence thrashing;
		struct gpu_evidence gpu;
		struct summary_evidence summary;
	};
	/* A trace has these only while it writes the finding, and only if an output shows them. */
	bool rationed; /* both were left out, to keep up */
	struct timeline history;
	struct layout layout;

	struct words words;

	/* What the rules leave for finding_settle() and for the words. A finding that was read back has none.
	 */
	struct origin *origins[DEEDS];
	unsigned gaps;
	bool has_own_sites; /* its watcher chose them */
	bool has_perf_map;
	const char *unknown_runtime; /* its version */

	/* Only when it was read back: every scalar of its line, those of a later memtrace too. */
	struct saved_fact *saved;
	size_t saved_count;
};

/* Ids are unique across runs. */
void finding_assign_id(struct finding *finding);

/* Turns what the rules left into facts, once its stacks have their names. */
void finding_settle(struct finding *finding);

/* Each drops what it names. The last drops all that the finding holds. */
void finding_drop_stacks(struct finding *finding);
void finding_drop_card(struct finding *finding);
void finding_drop_pictures(struct finding *finding);
void finding_release(struct finding *finding);

/* What its sites should count. */
enum resource resource_of(const struct finding *finding);

/* Its own sites, or else those of its layout. */
static inline const struct sites *finding_holders(const struct finding *finding)
{
	return finding->sites.count ? &finding->sites : &finding->layout.sites;
}

/* By how much it grew, if it had not stopped and that is more than a program takes as it starts. Otherwise 0.
 */
static inline uint64_t notable_growth(const struct finding *finding)
{
	uint64_t grown = finding && !finding->growth.levelled
				 ? subtract_capped(finding->growth.end, finding->growth.start)
				 : 0;

	return grown >= 4 * MIB ? grown : 0;
}

static inline bool finding_is_from_log(const struct finding *finding)
{
	return finding->place.line;
}

/* A notice that text shows only with -v. What recovery a GPU needs is always shown, as is all of a saved log.
 */
bool finding_is_quiet(const struct finding *finding);
