/* A process arrives, maps code, and exits. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/output.h"

struct wire_process {
	struct wire_header header;
	struct arrival_figures;
	struct wire_path cgroup;
};

WIRE_RECORD(exit);

/* A process that has watchpoints has started the thread that the header names. */
struct wire_thread {
	struct wire_header header;
};

/* Just before an exit that is not clean. */
WIRE_RECORD(output);

/* A thread has begun to say that it cannot go on. */
struct wire_outcry {
	struct wire_header header;
	struct wire_origin origin;
};

struct wire_mapping {
	struct wire_header header;
	struct mapping_figures;
	struct wire_path path; /* from the process's root */
	struct wire_path device_path; /* from the root of its filesystem */
};
