/* Gives a finding what only the model and the symbols know: names, holders and pictures. */
#pragma once

#include "user/model/process.h"
#include "user/model/space/cgroup_watch.h"

/* Names its stacks and those of its cause, finds its holders, and makes its sentences. */
void complete_finding(struct process *process, struct finding *finding);

/* Who holds, now, what the finding or its cause ran out of. */
void add_holders(struct process *process, struct finding *finding);

void find_sites(struct process *process, enum resource resource, uint64_t window_end, uint64_t used,
		struct sites *sites);

/* `process` need not be the one that was refused. */
void find_gpu_sites(struct process *process, const struct finding *refusal, struct sites *sites);

/* Once it is complete. `cgroups` is the table of them. */
void add_pictures(struct process *process, struct cgroup_watch *cgroups, struct finding *finding);

/* Its growth, keepers and census. `cgroups` matter only for the summary of a process that still runs. */
void add_growth(struct process *process, const struct cgroup_watch *cgroups, struct finding *finding);

/* Gives the finding, as its sites, the code whose page faults in `process` since then were of that kind. */
void add_touchers(struct process *process, enum touch_kind kind, uint64_t since_ns, struct finding *finding);

/* For a living process: the keeper of most of its growth, as text to be freed, or NULL. */
char *name_main_keeper(struct process *process);
