/* What the sources report besides the probes' records, which are in bpf/wire/records.h. */
#pragma once

#include "user/model/event/identity.h"

/* The machine's settings when a call failed. Zero means unknown. */
struct machine {
	unsigned overcommit_mode;
	uint64_t ram_and_swap;
	uint64_t commit_limit;
	uint64_t committed;
	uint64_t admin_reserve;
	uint64_t user_reserve;
	uint64_t huge_page_size;
	uint64_t huge_pool;
	uint64_t huge_available;
};

/* What a memory cgroup holds. The first four figures do not overlap. */
struct cgroup_usage {
	bool known;
	uint64_t anon;
	uint64_t file;
	uint64_t shmem;
	uint64_t kernel;
	/* Parts of those. */
	uint64_t page_tables;
	uint64_t sockets;
	uint64_t huge_pages; /* transparent ones, of `anon` */
};

/* How one thread spent a few seconds. */
struct stall {
	uint64_t elapsed_ns;
	uint64_t stalled_ns; /* in the kernel, or waiting for the disk */
	uint64_t major_faults;
	uint64_t refaults; /* pages read back in after being evicted, in its cgroup */
	/* Of a cgroup that is at its memory.high, at the end. */
	uint64_t charged;
	uint64_t unreclaimable;
};

enum disk_room {
	DISK_UNKNOWN,
	DISK_FULL,
	DISK_HAS_ROOM,
};

struct fault_counts {
	uint64_t minor;
	uint64_t major;
};

static inline const char *detail_name(enum detail detail)
{
	return detail == DETAIL_FULL ? "full" : detail == DETAIL_AUTO ? "auto" : "light";
}

/* One hook, and whether this kernel lets memtrace use it. */
struct hook_state {
	const char *name;
	const char *purpose;
	bool required;
	bool wanted; /* false when it has nothing to do here, as without a GPU driver */
	bool attached;
	char problem[200]; /* why not, and what is lost */
};
