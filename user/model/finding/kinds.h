/* The kinds and causes of findings, and what the rest of memtrace needs to know of each. */
#pragma once

#include <stdbool.h>

enum severity {
	SEVERITY_NOTICE,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
	SEVERITY_COUNT,
};

/* What a finding's sites count. Figures of different resources must never be added. */
enum resource {
	RESOURCE_NONE,
	RESOURCE_ADDRESSES,
	RESOURCE_MAPPINGS,
	RESOURCE_DATA,
	RESOURCE_LOCKED,
	RESOURCE_HUGE_PAGES,
	RESOURCE_RESIDENT,
	RESOURCE_GPU_MEMORY,
	RESOURCE_GPU_ADDRESSES,
};

/* What a finding's history is of. Those before SPACE_MEASURES belong to an address space. */
enum measure {
	MEASURE_VIRTUAL,
	MEASURE_DATA,
	MEASURE_LOCKED,
	MEASURE_MAPPINGS,
	MEASURE_RESIDENT,
	SPACE_MEASURES,
	MEASURE_CGROUP = SPACE_MEASURES,
	MEASURE_GPU,
	MEASURE_COUNT,
};

enum kind {
	KIND_MAP_FAILED,
	KIND_NEAR_LIMIT,
	KIND_CRASH,
	KIND_OOM_KILL,
	KIND_KILLED,
	KIND_THRASHING,
	KIND_GPU_FAULT,
	KIND_GPU_ERROR,
	KIND_RUNTIME_LIMIT,
	KIND_COUNT,
	/* No kind that memtrace reports, but they have a finding's shape. */
	KIND_SUMMARY = KIND_COUNT, /* what a process did, told when it or the trace ends */
	KIND_OTHER, /* read from the file of a later memtrace */
};

enum cause_trait {
	CAUSE_RAN_OUT = 1, /* a call failed because something ran out, and not by a mistake or as a probe */
	CAUSE_LIMITS_MEASURE = 2, /* the limit in its evidence is one on its measure */
};

/* One row a cause: its constant, and then its `struct cause_traits`. kinds.c has the shorthand. */
/* clang-format off */
#define CAUSES(ROW) \
	ROW(UNKNOWN, "unknown", AS(MAP_FAILED, NOTICE) | BAD_ACCESS | AS(OOM_KILL, CRITICAL) | AS(GPU_ERROR, WARNING)) \
	ROW(ADDRESS_SPACE, "address_space", OWN_LIMIT, EXHAUSTED, RESOURCE_ADDRESSES) \
	ROW(FRAGMENTATION, "fragmentation", AS(MAP_FAILED, NOTICE | WARNING), EXHAUSTED, RESOURCE_ADDRESSES) \
	ROW(OVERSIZE, "oversize", AS(MAP_FAILED, NOTICE), EXHAUSTED) \
	ROW(MAP_COUNT, "map_count", OWN_LIMIT, EXHAUSTED, RESOURCE_MAPPINGS, MEASURE_MAPPINGS) \
	ROW(RLIMIT_AS, "rlimit_as", OWN_LIMIT, EXHAUSTED, RESOURCE_ADDRESSES) \
	ROW(RLIMIT_DATA, "rlimit_data", OWN_LIMIT, EXHAUSTED, RESOURCE_DATA, MEASURE_DATA) \
	ROW(RLIMIT_MEMLOCK, "rlimit_memlock", AS(MAP_FAILED, NOTICE | WARNING), EXHAUSTED, RESOURCE_LOCKED, MEASURE_LOCKED) \
	ROW(OVERCOMMIT, "overcommit", AS(MAP_FAILED, NOTICE | WARNING), CAUSE_RAN_OUT, RESOURCE_DATA, MEASURE_DATA) \
	ROW(HUGETLB, "hugetlb", AS(MAP_FAILED, NOTICE), CAUSE_RAN_OUT, RESOURCE_HUGE_PAGES) \
	ROW(UNMAPPED_RANGE, "unmapped_range", AS(MAP_FAILED, NOTICE)) \
	ROW(HEAP_BLOCKED, "heap_blocked", AS(MAP_FAILED, NOTICE), CAUSE_RAN_OUT) \
	ROW(GPU_MEMORY, "gpu_memory", AS(MAP_FAILED, NOTICE), CAUSE_RAN_OUT, RESOURCE_GPU_MEMORY, MEASURE_GPU) \
	ROW(POLICY, "policy", AS(MAP_FAILED, NOTICE | WARNING)) \
	ROW(SHM_LIMIT, "shm_limit", AS(MAP_FAILED, NOTICE | WARNING), CAUSE_RAN_OUT) \
	ROW(PIDS_LIMIT, "pids_limit", AS(MAP_FAILED, NOTICE | WARNING), CAUSE_RAN_OUT) \
	ROW(RLIMIT_NPROC, "rlimit_nproc", AS(MAP_FAILED, NOTICE | WARNING), CAUSE_RAN_OUT) \
	ROW(KERNEL_MEMORY, "kernel_memory", AS(MAP_FAILED, NOTICE | WARNING), CAUSE_RAN_OUT) \
	ROW(CGROUP_MEMORY, "cgroup_memory", AS(NEAR_LIMIT, WARNING), CAUSE_LIMITS_MEASURE, RESOURCE_RESIDENT, MEASURE_CGROUP) \
	ROW(MACHINE_MEMORY, "machine_memory", AS(NEAR_LIMIT, WARNING), 0, RESOURCE_RESIDENT, MEASURE_RESIDENT) \
	ROW(RUNTIME_HEAP, "runtime_heap", AS(NEAR_LIMIT, WARNING), .measure = MEASURE_RESIDENT) \
	ROW(HEAP, "heap", AS(RUNTIME_LIMIT, WARNING)) \
	ROW(DIRECT_MEMORY, "direct_memory", AS(RUNTIME_LIMIT, WARNING)) \
	ROW(METASPACE, "metaspace", AS(RUNTIME_LIMIT, WARNING)) \
	ROW(STACK, "stack", AS(RUNTIME_LIMIT, WARNING)) \
	ROW(NULL_POINTER, "null_pointer", BAD_ACCESS) \
	ROW(MAP_FAILED_USED, "map_failed_used", AS(CRASH, CRITICAL)) \
	ROW(USE_AFTER_UNMAP, "use_after_unmap", BAD_ACCESS) \
	ROW(STACK_OVERFLOW, "stack_overflow", AS(CRASH, CRITICAL)) \
	ROW(PROTECTION, "protection", BAD_ACCESS) \
	ROW(OUT_OF_BOUNDS, "out_of_bounds", BAD_ACCESS) \
	ROW(WILD_POINTER, "wild_pointer", BAD_ACCESS) \
	ROW(FILE_TRUNCATED, "file_truncated", AS(CRASH, CRITICAL)) \
	ROW(NO_BACKING, "no_backing", AS(CRASH, CRITICAL)) \
	ROW(HARDWARE_ERROR, "hardware_error", AS(CRASH, CRITICAL)) \
	ROW(VSYSCALL, "vsyscall", AS(CRASH, CRITICAL)) \
	ROW(ABORT, "abort", AS(CRASH, CRITICAL)) \
	ROW(GAVE_UP, "gave_up", AS(CRASH, CRITICAL)) \
	ROW(CGROUP, "cgroup", AS(OOM_KILL, CRITICAL)) \
	ROW(GLOBAL, "global", AS(OOM_KILL, CRITICAL)) \
	ROW(CPUSET, "cpuset", AS(OOM_KILL, CRITICAL)) \
	ROW(MEMPOLICY, "mempolicy", AS(OOM_KILL, CRITICAL)) \
	ROW(SIGNAL_SENT, "signal_sent", AS(KILLED, NOTICE | CRITICAL)) \
	ROW(MAJOR_FAULTS, "major_faults", AS(THRASHING, WARNING)) \
	ROW(MEMORY_HIGH, "memory_high", AS(THRASHING, WARNING)) \
	ROW(APPLICATION, "application", AS(GPU_ERROR, WARNING | CRITICAL)) \
	ROW(DRIVER, "driver", AS(GPU_ERROR, WARNING | CRITICAL)) \
	ROW(HARDWARE, "hardware", AS(GPU_ERROR, NOTICE | WARNING | CRITICAL)) \
	ROW(FOLLOW_ON, "follow_on", AS(GPU_ERROR, NOTICE | WARNING))
/* clang-format on */

#define CAUSE_CONSTANT(constant, ...) CAUSE_##constant,

enum cause {
	CAUSES(CAUSE_CONSTANT) CAUSE_COUNT
};

/* A resource or a measure that is left out is that of the kind. */
struct cause_traits {
	const char *name;
	unsigned long long places; /* the kinds that it can have, each with its severities */
	unsigned traits;
	enum resource resource;
	enum measure measure;
};

extern const struct cause_traits cause_table[CAUSE_COUNT];

struct kind_traits {
	const char *name;
	bool is_death;
	enum resource resource;
	enum measure measure;
};

extern const struct kind_traits kind_table[KIND_OTHER + 1];

/* Like every function that names a constant, these take any number, and return NULL for one that is none. */
const char *kind_name(unsigned kind);
const char *cause_name(unsigned cause);
const char *severity_name(unsigned severity);
const char *measure_name(unsigned measure);

/* Whether memtrace can give this combination. */
bool finding_is_possible(enum kind kind, enum cause cause, enum severity severity);

static inline bool cause_is_limit(enum cause cause)
{
	return cause_table[cause].traits & CAUSE_RAN_OUT;
}
