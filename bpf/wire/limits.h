/* Nearness to a limit, and what a shortage of RAM leads to. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/tasks.h"
#include "user/model/kernel/usage.h"

struct wire_near_limit {
	struct wire_header header;
	struct wire_origin origin;
	struct usage usage;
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
	struct usage usage;
	__u64 own; /* its anonymous and shared memory */
	__u64 moved; /* to another cgroup, which the ring is yet to tell */
	__u64 cgroup_ids[LIMITED_ANCESTORS]; /* the nearest that have a limit; 0 for none */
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

/* A thread that takes major faults has had to reclaim memory itself. At most one a second. */
struct wire_reclaim {
	struct wire_header header;
	__u64 resident;
	__u64 limit; /* of the cgroup that is full; 0 when it is the machine */
	__u32 proc_tid;
	__u32 reserved;
	struct wire_origin origin;
	struct wire_path limit_cgroup;
};

/* The header names the victim. */
struct wire_oom_kill {
	struct wire_header header;
	struct wire_origin origin; /* only if the victim was the trigger */
	struct task_ids victim;
	struct task_ids trigger;
	__u64 limit;
	__u64 anon;
	__u64 file;
	__u64 shmem;
	__u32 constraint;
	__u8 inferred; /* from the cgroups' counters, for want of a kprobe */
	__u8 whole_group; /* memory.oom.group applies */
	__u8 bystander; /* killed for that alone */
	__u8 reserved;
	struct wire_path limit_cgroup;
};
