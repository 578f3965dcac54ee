/* What a cgroup's path says of who runs in it. Each runtime and cgroup driver has its own spelling. */
#pragma once

struct workload {
	char container_id[65]; /* empty if there is none, like the next */
	char pod_uid[37];
};

/* `cgroup` may be NULL. */
struct workload workload_of(const char *cgroup);
