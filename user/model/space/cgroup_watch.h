/* A memory cgroup that has a limit, and how it has been filling. */
#pragma once

#include "user/base/containers.h"
#include "user/model/event/host.h"
#include "user/model/space/samples.h"

#define CGROUP_SAMPLES 32

/* What the kernel cannot take back from a cgroup, and the swap that some of it could still go to. */
struct cgroup_pressure {
	struct cgroup_usage usage;
	uint64_t unreclaimable;
	uint64_t swap_room;
};

struct cgroup_watch {
	uint64_t id;
	char *path; /* untrusted */
	uint64_t limit;
	uint64_t charged; /* with page cache, when a probe last looked */
	uint32_t level; /* in millionths, like the probes' */
	struct sample marks[2]; /* the latest two steps that it passed, newest first */
	struct sample levels[CGROUP_SAMPLES]; /* since the limit became `levels_limit` */
	size_t level_count;
	uint64_t levels_limit;
	bool crossed;
	uint64_t clear_ns;
	uint64_t told_ns[2];
	uint64_t read_ns;
	uint64_t unreclaimable; /* at that reading */
	uint64_t allowed; /* the limit, and the swap that it could still use */
	uint64_t seen_ns;
	uint32_t biggest_host_pid; /* of its traced processes, in the latest sweep; 0 if that has just left it
				    */
	uint64_t biggest_bytes;
	UT_hash_handle hh;
};

/* Takes a new reading. Returns whether it is a crossing of `warn_percent` that should be told. */
bool cgroup_watch_crosses(struct cgroup_watch *watch, uint32_t level, uint64_t now, unsigned warn_percent);

/* The mark from which its growth is best timed, or NULL. */
const struct sample *cgroup_watch_mark(const struct cgroup_watch *watch);

struct cgroup_watch *cgroup_watch_find(struct cgroup_watch *table, uint64_t id);
