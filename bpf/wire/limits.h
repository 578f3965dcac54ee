/* The records about nearness to a limit. Part of wire.h. A "level" is in millionths of its limit. */
#pragma once

#define WIRE_WHOLE 1000000U

/* A crossing is over once the level has been a tenth below the warning's for this long. */
#define WIRE_CLEAR_NS 1000000000ULL

#define WIRE_LIMITED_ANCESTORS 4

/* In pages or mappings. */
static inline __u32 wire_level(__u64 used, __u64 allowed)
{
	return !allowed ? 0 : used / 1000 >= allowed ? 1000 * WIRE_WHOLE : used * WIRE_WHOLE / allowed;
}

static inline __u32 wire_warn_level(__u32 warn_percent)
{
	return warn_percent * (WIRE_WHOLE / 100);
}

static inline __u32 wire_clear_level(__u32 warn_percent)
{
	return wire_warn_level(warn_percent) / 10 * 9;
}

struct wire_near_limit {
	struct wire_header header;
	struct wire_origin origin;
	struct wire_usage usage;
	__u64 grown_ns;
	__u32 grown; /* the level's latest rise, which took that long; 0 if none was seen */
	__u32 limit;
};

/* With --detail auto: the process has been switched. */
struct wire_detail {
	struct wire_header header;
	__u64 full;
};

/* One process of a sweep. It follows the records of those of its cgroups that are new to the sweep. */
struct wire_levels {
	struct wire_header header;
	struct wire_usage usage;
	__u64 own; /* its anonymous and shared memory */
	__u64 moved; /* to another cgroup, which the ring is yet to tell */
	__u64 cgroup_ids[WIRE_LIMITED_ANCESTORS]; /* the nearest that have a limit; 0 for none */
};

/* A memory cgroup that has a limit: in a sweep, or when the process that the header names has grown in it. */
struct wire_cgroup {
	struct wire_header header;
	__u64 id;
	__u64 limit;
	__u64 charged;
	__u64 own;
	__u64 own_anon;
	struct wire_path path;
};
