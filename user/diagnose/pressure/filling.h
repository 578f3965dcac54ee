/* Who and what filled the memory. */
#pragma once

#include "user/model/process.h"

struct fillers {
	struct filler *each;
	size_t count;
};

void fillers_add(struct fillers *fillers, const struct filler *filler);

/* Adds those of the kernel's report that are not there yet, with the report's pids, and gives the others its
 * oom_score_adj. */
void fillers_add_logged(struct fillers *fillers, const struct oom_report_extras *logged,
			uint32_t victim_host_pid);

/* Biggest first. */
void fillers_sort(struct fillers *fillers);

/* For a warning: lists first whoever has gained most, if that is much of `whole`. */
void list_fillers(struct fillers *fillers, uint64_t whole, struct filling *filling);

/* For an OOM kill. `others` leaves out the victim, and their gains are from a time in which that stayed
 * level. */
void blame_fillers(struct fillers *others, struct finding *finding);

/* Those that the statistics show. */
void find_mechanism(const struct cgroup_usage *usage, uint64_t whole, struct filling *filling);
void find_mechanism_of_kill(struct finding *finding);

/* Those that only sampled page faults show. Returns the process that copied most, if copying is the
 * mechanism. */
struct process *find_sampled_mechanism(struct process *processes, struct process *victim,
				       struct finding *finding);
