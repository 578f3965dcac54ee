/* What a finding is about, drawn as a map of the address space and as a history up to its time. */
#pragma once

#include "user/diagnose/holders/sites.h"
#include "user/model/space/cgroup_watch.h"

/* What `layout->sites` should count, for a finding that has no sites of its own. */
enum resource layout_resource(const struct finding *finding);

/* `layout->sites` must have been found. */
void draw_layout(const struct process *process, const struct finding *finding, struct layout *layout);

/* The resident size that the finding itself gives, or 0. */
uint64_t finding_resident(const struct finding *finding);

/* `cgroup` is the one that the process was last warned of, or NULL. */
void draw_timeline(const struct process *process, const struct cgroup_watch *cgroup,
		   const struct finding *finding, struct timeline *timeline);

/* The curve behind a summary's `growth`. */
void draw_growth(const struct process *process, const struct finding *summary, struct timeline *timeline);
