/* A memory cgroup's statistics, v1 or v2. `cgroup` is a path from the root of the tree. */
#pragma once

#include "user/model/space/cgroup_watch.h"

/* `text` is a newline and then the lines of memory.stat, which the kernel's OOM report also quotes. */
bool cgroup_parse_usage(const char *text, struct cgroup_usage *usage);
bool cgroup_read_usage(const char *cgroup, struct cgroup_usage *usage);

/* Pages read back in after being evicted. The machine's, for NULL or a cgroup that does not count them. */
uint64_t cgroup_read_refaults(const char *cgroup);

/* Without its files it returns false, and leaves all but the swap at zero. */
bool cgroup_read_pressure(const char *cgroup, struct cgroup_pressure *pressure);

uint64_t cgroup_read_charged(const char *cgroup);
