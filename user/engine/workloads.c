#include "user/engine/workloads.h"

#include "user/base/clock.h"
#include "user/base/containers.h"
#include "user/host/containers.h"

#define KNOWN_CONTAINERS_CAP 2048

/* A runtime can write its files after the first process has started. */
#define FIRST_RETRY SECOND
#define LONGEST_RETRY (600 * SECOND)

struct known_container {
	char id[CONTAINER_ID_SIZE];
	struct container_names names;
	uint64_t retry_ns;
	uint64_t sought_ns;
	UT_hash_handle hh;
};

static struct known_container *remember(struct known_container **table, const char *id)
{
	struct known_container *known;

	HASH_FIND_STR(*table, id, known);
	if (known) {
		HASH_DEL(*table, known);
	} else if (HASH_COUNT(*table) < KNOWN_CONTAINERS_CAP) {
		known = must_calloc(1, sizeof(*known));
	} else {
		known = *table;
		HASH_DEL(*table, known);
		*known = (struct known_container){0};
	}
	/* Added anew, so that the first is the one that was used longest ago. */
	set_text(known->id, "%s", id);
	HASH_ADD_STR(*table, id, known);
	return known;
}

struct workload workload_named(struct known_container **table, const char *cgroup, bool urgent)
{
	struct workload workload = workload_of(cgroup);
	const char *id = workload.container_id[0] ? workload.container_id : workload.pod_uid;
	uint64_t now = monotonic_ns();

	if (!id[0])
		return workload;

	struct known_container *known = remember(table, id);
	bool complete = workload.container_id[0] ? known->names.container[0] : known->names.pod[0];

	if (!complete && (urgent || now > known->sought_ns + known->retry_ns)) {
		if (containers_find_names("", &workload))
			known->names = workload.names;
		known->sought_ns = now;
		known->retry_ns = smaller(larger(2 * known->retry_ns, FIRST_RETRY), LONGEST_RETRY);
	}
	workload.names = known->names;
	return workload;
}

void workloads_forget(struct known_container **table)
{
	HASH_FREE_ALL(*table);
}
