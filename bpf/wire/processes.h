/* A process arrives, maps code, and exits. */
#pragma once

#include "bpf/wire/header.h"

struct wire_process {
	struct wire_header header;
	struct arrival_figures;
	struct wire_path cgroup;
};

WIRE_RECORD(exit);

struct wire_mapping {
	struct wire_header header;
	struct mapping_figures;
	struct wire_path path; /* from the process's root */
	struct wire_path device_path; /* from the root of its filesystem */
};
