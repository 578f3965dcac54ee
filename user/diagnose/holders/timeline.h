/* The history of what a finding is about, up to its time. */
#pragma once

#include "user/model/finding/pictures.h"
#include "user/model/process.h"
#include "user/model/space/cgroup_watch.h"

/* The resident size that the finding itself gives, or 0. */
uint64_t finding_resident(const struct finding *finding);

/* `cgroup` is the one that the process was last warned of, or NULL. */
void draw_timeline(const struct process *process, const struct cgroup_watch *cgroup,
		   const struct finding *finding, struct timeline *timeline);
