/* Mapping calls, their failures, faults and signals. */
#pragma once

#include "bpf/wire/header.h"

WIRE_RECORD_WITH_ORIGIN(call);
WIRE_RECORD_WITH_ORIGIN(failure);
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
