/* Mapping calls, their failures, faults and signals. */
#pragma once

#include "bpf/wire/header.h"

WIRE_RECORD_WITH_ORIGIN(call);

struct wire_failure {
	struct wire_header header;
	struct wire_origin origin;
	struct failure_figures;
	struct wire_path path; /* of the file or the cgroup among its obstacles */
};

WIRE_RECORD_WITH_ORIGIN(touch);

/* Its surroundings follow. */
WIRE_RECORD_WITH_ORIGIN(write);

WIRE_RECORD_WITH_ORIGIN(signal);

/* A signal handler returned. */
struct wire_resume {
	struct wire_header header;
	__u64 ip;
	__u64 sp;
};

WIRE_RECORD(kill);
