/* Where a living process stands: the limit that it is nearest to, and how fast it is getting there. */
#pragma once

#include "user/diagnose/limit/limit.h"
#include "user/model/space/trend.h"

#define NO_TIME_LEFT_KNOWN UINT64_MAX

/* What one sweep saw of a process. */
struct sighting {
	uint64_t time_ns;
	struct usage usage;
	uint64_t own; /* its anonymous and shared memory */
	uint64_t available; /* what the machine has left to give */
	struct limit_reading cgroup; /* the fullest above it; all zero if none has a limit */
	uint64_t cgroup_id;
	bool has_faults;
	struct fault_counts faults;
};

struct standing {
	uint32_t pid;
	char comm[NAME_SIZE];
	char *workload; /* its container or service, or NULL */
	struct sighting seen;
	struct limit_reading nearest; /* CAUSE_GLOBAL for the machine's memory */
	struct growth growth; /* of what that limit counts */
	uint64_t time_left_ns;
	struct growth resident_growth;
	char *keeper; /* of most of that, or NULL */
	uint64_t gpu_bytes;
	char gpu_card[PCI_SIZE]; /* where that is */
	bool has_fault_rates;
	struct fault_counts fault_rates; /* a second */

	struct trend trend;
	struct trend resident_trend;
	struct fault_counts faults_before;
	uint64_t faults_before_ns;
};

struct standings {
	struct standing **rows;
	size_t count;
	uint64_t taken_ns;
};

/* The limit on bytes that growth would reach first. `available` is what the machine has left to give. */
struct limit_reading least_room(const struct levels_figures *levels, const struct cgroup_watch *cgroups,
				uint64_t available);

/* A standing starts as all zero. */
void standing_update(struct standing *standing, const struct sighting *seen);

/* Negative if `a` is nearer to its limit. Of those that share a cgroup's, the biggest is. */
int standing_compare(const struct standing *a, const struct standing *b);
