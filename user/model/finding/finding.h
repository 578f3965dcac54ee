/* A diagnosis, with the evidence for it. docs/json.md is the public face of these fields. */
#pragma once

#include "user/model/event/workload.h"
#include "user/model/finding/evidence.h"
#include "user/model/stack/origin.h"

#define FINDING_ID_SIZE 40
#define MAX_SITES 10
#define NO_SITE (-1)

enum kind {
	KIND_MAP_FAILED,
	KIND_NEAR_LIMIT,
	KIND_CRASH,
	KIND_OOM_KILL,
	KIND_KILLED,
	KIND_THRASHING,
	KIND_GPU_FAULT,
	KIND_GPU_ERROR,
	KIND_COUNT,
};

enum cause {
	CAUSE_UNKNOWN,
	CAUSE_ADDRESS_SPACE,
	CAUSE_FRAGMENTATION,
	CAUSE_OVERSIZE,
	CAUSE_MAP_COUNT,
	CAUSE_RLIMIT_AS,
	CAUSE_RLIMIT_DATA,
	CAUSE_RLIMIT_MEMLOCK,
	CAUSE_OVERCOMMIT,
	CAUSE_HUGETLB,
	CAUSE_UNMAPPED_RANGE,
	CAUSE_HEAP_BLOCKED,
	CAUSE_GPU_MEMORY,
	CAUSE_CGROUP_MEMORY,
	CAUSE_NULL_POINTER,
	CAUSE_MAP_FAILED_USED,
	CAUSE_USE_AFTER_UNMAP,
	CAUSE_STACK_OVERFLOW,
	CAUSE_PROTECTION,
	CAUSE_OUT_OF_BOUNDS,
	CAUSE_WILD_POINTER,
	CAUSE_FILE_TRUNCATED,
	CAUSE_NO_BACKING,
	CAUSE_ABORT,
	CAUSE_GAVE_UP,
	CAUSE_CGROUP,
	CAUSE_GLOBAL,
	CAUSE_CPUSET,
	CAUSE_MEMPOLICY,
	CAUSE_SIGNAL_SENT,
	CAUSE_MAJOR_FAULTS,
	CAUSE_APPLICATION,
	CAUSE_DRIVER,
	CAUSE_HARDWARE,
	CAUSE_FOLLOW_ON,
	CAUSE_COUNT,
};

enum severity {
	SEVERITY_NOTICE,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
	SEVERITY_COUNT,
};

/* Code that holds some of what ran out. */
struct site {
	uint64_t bytes;
	uint64_t mappings;
	struct stack *stack; /* NULL when nobody can be named */
	uint64_t key; /* what its calls were added up under */
	uint64_t members; /* bit N: it includes the calls of `keys[N]` */
	size_t depth; /* how many of its frames all of the site's calls share */
	enum call call;
	bool estimated;
	bool grew_heap; /* malloc reuses blocks, so this code need not be what keeps them */
	bool reservation;
	bool before_trace;
	bool listed; /* no call was seen to make it */
	char name[2 * NAME_SIZE]; /* of the mapped file, if it is one file */
};

struct sites {
	struct site *site; /* biggest first */
	size_t count;
	uint64_t *keys; /* of the sites, before those that read alike were joined */
	uint64_t total_bytes; /* with those too small to be listed */
	uint64_t total_mappings;
};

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
};

struct words {
	char headline[320]; /* follows the name of the process */
	bool impersonal; /* the headline stands alone */
	char summary[448];
	char access[192]; /* what the processor or the GPU said of it */
	char reading[768];
	char advice[512];
	char missing[384];
	char command[384]; /* for a saved log: what would catch the rest next time */
	const char *command_gain;
};

struct finding {
	char id[FINDING_ID_SIZE];
	enum kind kind;
	enum cause cause;
	enum severity severity;
	bool certain;
	bool withheld; /* the output had no room for it */
	bool foretold; /* an earlier finding has said the same, so text keeps this one short */
	uint64_t count;
	uint64_t time_ns;
	struct log_place place;
	struct identity process;
	struct workload workload;
	struct stack *stack;
	struct origin *mapped; /* of the range at fault, where that is known */
	struct origin *freed;
	struct origin *remapped; /* what has been there since */
	struct origin *protected_by;
	struct sites sites; /* a failed call keeps them, for a death that follows */
	struct pictures *pictures; /* only while it is being written, and only for JSON */
	unsigned gaps;
	bool has_perf_map;
	const struct finding *caused_by;
	union {
		struct limit_evidence limit;
		struct crash_evidence crash;
		struct oom_evidence oom;
		struct killed_evidence killed;
		struct thrashing_evidence thrashing;
		struct gpu_evidence gpu;
	};
	struct words words;
};

/* What a process did, told when it or the trace ends. */
struct process_summary {
	struct identity process;
	struct workload workload;
	uint64_t time_ns;
	bool ended;
	bool death_told;
	int status;
	struct wire_totals totals;
	struct sites sites;
};

/* Drops the references that it holds. */
void finding_release(struct finding *finding);
/* The copy does not lead back to regions. */
struct sites sites_copy(const struct sites *sites);
void sites_release(struct sites *sites);

const char *kind_name(enum kind kind);
const char *cause_name(enum cause cause);
const char *severity_name(enum severity severity);
const char *access_name(enum access access);

static inline bool finding_is_from_log(const struct finding *finding)
{
	return finding->place.file;
}

/* A notice that text shows only with -v. What recovery a GPU needs is always shown, as is all of a saved log.
 */
bool finding_is_quiet(const struct finding *finding);

/* Whether memtrace can give this combination. */
bool finding_is_possible(enum kind kind, enum cause cause, enum severity severity);

/* Whether a failed call's cause is something running out, as against a mistake or a probe. */
bool cause_is_limit(enum cause cause);
