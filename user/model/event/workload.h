/* Who a process belongs to, as an operator knows it. All text is clean, and empty where it is unknown. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_ID_SIZE 65
#define WORKLOAD_LABEL_SIZE 200

struct container_names {
	char container[128];
	char pod[128];
	char namespace[64];
};

struct workload {
	char unit[128]; /* systemd's */
	char container_id[CONTAINER_ID_SIZE];
	char pod_uid[37];
	struct container_names names; /* these are not in the cgroup's path */
};

/* What a cgroup's path says. Each runtime and cgroup driver has its own spelling. `cgroup` may be NULL. */
struct workload workload_of(const char *cgroup);

/* "namespace/pod/container", the container's name or short id, or the unit; "none" for none of these. */
void workload_label(const struct workload *workload, char label[WORKLOAD_LABEL_SIZE]);

bool workload_is_container(const struct workload *workload);

/* A container or a service. A login session or a terminal's tab is a scope, and tells nobody anything. */
bool workload_is_worth_naming(const struct workload *workload);
