/* An OOM report while it is being read. Shared by oom_log.c, which has its course, and oom_figures.c. */
#pragma once

#include "user/model/event/logged.h"

/* How far a report has got. A line of an earlier stage begins the next report. */
enum oom_stage {
	OOM_INVOKED,
	OOM_FIGURES,
	OOM_SUMMARY,
	OOM_CHOSEN,
	OOM_KILLED,
};

/* The counters of Mem-Info, in pages. */
enum oom_counter {
	PAGES_ANON,
	PAGES_FILE,
	PAGES_UNEVICTABLE,
	PAGES_KERNEL,
	PAGES_TABLES, /* a part of the last */
	PAGES_SHMEM,
	PAGES_FREE,
	PAGES_RAM,
	PAGES_RESERVED,
	OOM_COUNTERS,
};

struct counter_reading {
	uint64_t used;
	uint64_t limit; /* 0 for none */
};

/* Only the table of tasks has the victim's swap, and before Linux 5.4 its adjustment. It comes before the
 * choice. */
#define OOM_NOTED_TASKS 1024

struct noted_task {
	uint32_t pid;
	int score_adj;
	uint64_t swapped; /* in pages */
};

/* How the table of tasks gives page tables. */
enum table_unit {
	TABLES_UNKNOWN,
	TABLES_IN_BYTES,
	TABLES_IN_PAGES,
	TABLES_LEFT_OUT,
};

struct oom_draft {
	struct oom_report report;
	struct oom_report finished;
	enum oom_stage stage;
	uint64_t latest_ns;
	uint32_t first_victim;
	bool repeats_victim; /* of the report before it */
	char group[PATH_SIZE]; /* that memory.oom.group kills */
	unsigned task_columns; /* numbers in a row after the pid; 0 if the heading is missing */
	enum table_unit table_unit;
	struct noted_task noted[OOM_NOTED_TASKS]; /* those with either */
	size_t noted_count;
	uint64_t pages[OOM_COUNTERS];
	uint64_t transparent_huge_bytes;
	uint64_t swap_bytes;
	struct counter_reading counters[CGROUP_COUNTERS];
	char nodemask[32]; /* of the request, before Linux 5.0 */
	bool bound_by_policy;
	struct oom_task tasks[OOM_BIGGEST_TASKS + 1]; /* in pages, biggest first; the last is a spare */
	uint64_t task_virtual[OOM_BIGGEST_TASKS + 1];
	struct cgroup_usage old_usage; /* before Linux 5.3, summed over the sub-groups */
	char statistics[4096];
};

/* Reads a line of figures, if it is one. */
bool oom_read_figures(struct oom_draft *draft, const char *message);

/* Whether what has been read so far is about a cgroup's limit. */
bool oom_is_of_cgroup(const struct oom_draft *draft);

/* Fills in `finished` from the report and the figures. */
void oom_finish(struct oom_draft *draft);
