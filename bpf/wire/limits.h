/* Nearness to a limit, and what a shortage of RAM leads to. */
#pragma once

#include "bpf/wire/header.h"

WIRE_RECORD_WITH_ORIGIN(near_limit);
WIRE_RECORD(detail);
WIRE_RECORD(levels);

struct wire_cgroup {
	struct wire_header header;
	struct cgroup_figures;
	struct wire_path path;
};

struct wire_reclaim {
	struct wire_header header;
	struct wire_origin origin;
	struct reclaim_figures;
	struct wire_path limit_cgroup;
};

struct wire_oom_kill {
	struct wire_header header;
	struct wire_origin origin;
	struct oom_kill_figures;
	struct wire_path limit_cgroup;
};
