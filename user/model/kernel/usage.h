/* What a process uses, and how near that is to its limits. A "level" is in millionths of its limit. */
#pragma once

#include "user/model/kernel/basics.h"

enum own_limit {
	LIMIT_ADDRESS_SPACE,
	LIMIT_MAP_COUNT,
	LIMIT_RLIMIT_AS,
	LIMIT_RLIMIT_DATA,
	LIMIT_COUNT,
};

struct usage {
	__u64 virtual;
	__u64 data;
	__u64 locked;
	__u64 resident;
	__u64 address_space;
	__u64 rlimit_as;
	__u64 rlimit_data;
	__u64 rlimit_memlock;
	__u32 mappings;
	__u32 max_mappings;
};

/* The kernel's enum oom_constraint. */
enum oom_scope {
	OOM_GLOBAL,
	OOM_CPUSET,
	OOM_MEMPOLICY,
	OOM_CGROUP,
};

#define WHOLE_LEVEL 1000000U

/* A crossing is over once the level has been a tenth below the warning's for this long. */
#define CLEAR_NS 1000000000ULL

#define LIMITED_ANCESTORS 4

/* In pages or mappings. */
static inline __u32 level_from(__u64 used, __u64 allowed)
{
	return !allowed ? 0 : used / 1000 >= allowed ? 1000 * WHOLE_LEVEL : used * WHOLE_LEVEL / allowed;
}

static inline __u32 warn_level_of(__u32 warn_percent)
{
	return warn_percent * (WHOLE_LEVEL / 100);
}

static inline __u32 clear_level_of(__u32 warn_percent)
{
	return warn_level_of(warn_percent) / 10 * 9;
}

struct near_limit_figures {
	struct usage usage;
	__u64 grown_ns;
	__u32 grown; /* the level's latest rise, which took that long; 0 if none was seen */
	__u32 limit;
};

/* With --detail auto: the process has been switched. */
struct detail_figures {
	__u64 full;
};

/* One process of a sweep. It follows the records of those of its cgroups that are new to the sweep. */
struct levels_figures {
	struct usage usage;
	__u64 own; /* its anonymous and shared memory */
	__u64 moved; /* to another cgroup, which the ring is yet to tell */
	__u64 cgroup_ids[LIMITED_ANCESTORS]; /* the nearest that have a limit; 0 for none */
};

/* A memory cgroup that has a limit: in a sweep, or when the process that the header names has grown in it. */
struct cgroup_figures {
	__u64 id;
	__u64 limit;
	__u64 charged;
	__u64 own;
	__u64 own_anon;
};

/* What a sampled page fault brought in. */
enum touch_kind {
	TOUCH_FRESH,
	TOUCH_REWRITE, /* the page was there, but not yet the process's own to write: after a fork, it is
			  copied */
	TOUCH_HUGE,
	TOUCH_PAGE_TABLES, /* nothing but them */
};

/* How long the resident counter's hook stays attached after a huge page. */
#define HUGE_PAGES_LINGER_NS 30000000000ULL

/*
 * How many huge pages a jump in a resident counter stands for. Small pages reach it in batches, which from
 * 224 CPUs on are as large. `faults` is how many this CPU has taken since its last jump.
 */
static inline __u64 huge_pages_in_jump(__u64 pages, __u64 batch, __u64 faults)
{
	const __u64 least = HUGE_PAGE_PAGES - 64;

	if (pages < least)
		return 0;
	if (!batch || batch < least)
		return 1;
	/* Huge pages add up to whole batches only if a batch is whole huge pages, and then in a few faults.
	 */
	if (pages % batch == 0 && (batch % HUGE_PAGE_PAGES || faults >= 64))
		return 0;
	return (batch + HUGE_PAGE_PAGES - 1) / HUGE_PAGE_PAGES;
}

/* A thread that may be stalled has had to reclaim memory itself. At most one a second. */
struct reclaim_figures {
	__u64 resident;
	__u64 limit; /* of the cgroup that is full; 0 when it is the machine */
	__u32 proc_tid;
	__u32 is_high; /* the limit is memory.high */
};
