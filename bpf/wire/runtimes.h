/* The frames of interpreters and JIT compilers, and what the loader tells the probes of those runtimes. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/runtimes.h"

/* Follows a stack record, and has its time. Only `count` frames are sent. */
struct wire_frames {
	struct wire_header header;
	struct frames_figures;
	struct walked_frame frames[MOST_WALKED_FRAMES];
};

/* Its bytes follow. */
WIRE_RECORD(part);

WIRE_RECORD_WITH_ORIGIN(throw);

/* A runtime's file, as one user runs it. A layout may come from a process's memory, so users share none. */
struct wire_runtime_file {
	__u64 device;
	__u64 inode;
	__u64 size;
	__u64 file_offset; /* of its first mapping of code */
	__u64 user;
};

struct wire_runtime_build {
	__u64 id;
	__u64 code_address; /* the ELF address of that mapping */
};

/* The runtime that a process has loaded. */
struct wire_runtime_use {
	__u64 build_id;
	__u64 base; /* what to add to an ELF address */
	__u64 image_id;
};
