/* A diagnosis, with the evidence for it. docs/json.md is the public face of these fields. */
#pragma once

#include "user/model/event.h"
#include "user/model/origin.h"

#define FINDING_ID_SIZE 40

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

enum access {
	ACCESS_UNKNOWN,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_EXECUTE,
};

/* Code that holds some of what ran out. */
struct site {
	uint64_t bytes;
	uint64_t mappings;
	struct stack *stack; /* NULL when nobody can be named */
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
	uint64_t total_bytes; /* with those too small to be listed */
	uint64_t total_mappings;
};

/* map_failed and near_limit. */
struct limit_evidence {
	struct wire_request request; /* map_failed only */
	struct wire_usage usage;
	bool has_amounts;
	uint64_t used; /* mappings for map_count, otherwise bytes */
	uint64_t limit;
	uint64_t requested;
	bool has_gap;
	uint64_t largest_gap;
	uint64_t window_end; /* of where the call needed room */
	uint64_t hole; /* unmapped_range */
	struct wire_area neighbour; /* heap_blocked, and mremap in place */
	unsigned overcommit_mode;
};

struct crash_evidence {
	uint64_t address;
	uint64_t ip;
	uint64_t error_code;
	uint64_t since_failure_ns;
	struct wire_surroundings around;
	struct wire_area area; /* the mapping that the cause is about; for a released one, as it was */
	uint64_t stack_bytes;
	uint64_t pointer; /* what the instruction used, when the processor gave no address */
	int signal; /* of the first fault; 0 for an exit */
	int status; /* how the process ended, as wait(2) gives it */
	enum access access;
	uint32_t ignored_hints;
	char file[WIRE_PATH_SIZE]; /* mapped at the address */
	bool has_address;
	bool has_error_code;
	bool through_handler;
	bool handler_switches_stack;
	bool raised; /* by the process itself, not by the processor */
	bool same_thread; /* as the failure behind it */
	bool has_pointer;
	bool misaligned;
	bool at_edge; /* right beside other memory, so an overrun of that is not ruled out */
};

struct oom_evidence {
	uint64_t limit;
	char limit_cgroup[WIRE_PATH_SIZE];
	uint64_t anon;
	uint64_t file;
	uint64_t shmem;
	struct identity trigger;
	bool whole_group;
	bool bystander;
	struct cgroup_usage usage;
};

struct killed_evidence {
	int signal;
	struct identity sender;
	bool memory_killer; /* the sender is a program whose job that is */
	uint64_t resident;
	uint64_t cgroup_limit;
};

struct thrashing_evidence {
	struct stall stall;
	uint64_t resident;
	uint64_t limit; /* 0 for the machine's */
	char limit_cgroup[WIRE_PATH_SIZE];
	struct cgroup_usage usage;
};

struct gpu_evidence {
	struct xid_event event;
	const char *meaning;
	const char *action;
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
};

struct words {
	char headline[320]; /* follows the name of the process */
	char summary[448];
	char reading[768];
	char advice[512];
	char missing[384];
};

struct finding {
	char id[FINDING_ID_SIZE];
	enum kind kind;
	enum cause cause;
	enum severity severity;
	bool certain;
	bool foretold; /* a warning of this limit has just named the holders and the cure */
	uint64_t count;
	uint64_t time_ns;
	struct identity process;
	struct stack *stack;
	struct origin *mapped; /* of the range at fault, where that is known */
	struct origin *freed;
	struct origin *remapped; /* what has been there since */
	struct origin *protected_by;
	struct sites sites;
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
	uint64_t time_ns;
	bool ended;
	bool death_told;
	int status;
	struct wire_totals totals;
	struct sites sites;
};

/* Drops the references that it holds. */
void finding_release(struct finding *finding);
void sites_release(struct sites *sites);

const char *kind_name(enum kind kind);
const char *cause_name(enum cause cause);
const char *severity_name(enum severity severity);
const char *access_name(enum access access);

/* Whether memtrace can give this combination. */
bool finding_is_possible(enum kind kind, enum cause cause, enum severity severity);

/* Whether a failed call's cause is something running out, as against a mistake or a probe. */
bool cause_is_limit(enum cause cause);
