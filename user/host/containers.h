/* The names of containers and pods, from the files that their runtimes and the kubelet keep on the node. */
#pragma once

#include "user/model/event/workload.h"

/* Fills in `workload->names`, and returns whether it found any. `root` is put before each path. */
bool containers_find_names(const char *root, struct workload *workload);
