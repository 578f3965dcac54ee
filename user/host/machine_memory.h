/* How full the machine's memory is. */
#pragma once

#include "user/model/space/cgroup_watch.h"

/* Returns the RAM and swap that processes can have at all, without the pool of huge pages. 0 if it is
 * unknown. */
uint64_t machine_read_pressure(struct cgroup_pressure *pressure);
