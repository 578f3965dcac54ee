/* What the records of every subject are made of. */
#pragma once

#include "user/model/kernel/tasks.h"

enum wire_kind {
	WIRE_PROCESS,
	WIRE_EXIT,
	WIRE_MAPPING,
	WIRE_STACK,
	WIRE_CALL,
	WIRE_FAILURE,
	WIRE_NEAR_LIMIT,
	WIRE_DETAIL,
	WIRE_LEVELS,
	WIRE_CGROUP,
	WIRE_TOUCH,
	WIRE_SIGNAL,
	WIRE_RESUME,
	WIRE_KILL,
	WIRE_OOM_KILL,
	WIRE_RECLAIM,
	WIRE_XID,
	WIRE_GPU_CALL,
	WIRE_GPU_MAPPING,
	WIRE_GPU_FAULT,
	WIRE_OUTER_STACK,
	WIRE_FRAMES,
	WIRE_PART,
	WIRE_THROW,
	WIRE_OUTCRY,
	WIRE_OUTPUT,
	WIRE_WRITE,
	WIRE_THREAD,
	WIRE_KINDS,
};

struct wire_header {
	__u16 kind;
	__u16 lost; /* records of this process dropped so far; wraps */
	__u32 host_pid;
	__u32 host_tid;
	__u32 tid; /* as memtrace sees it; 0 outside its pid namespace */
	__u64 time_ns;
};

/* Components from the leaf up, each ending in NUL. */
struct wire_path {
	__u32 length;
	__u32 complete;
	char names[PATH_SIZE];
};

/* Where in the program a record came from. */
struct wire_origin {
	__u64 site; /* a cheap hash of the call stack */
	__u64 ticket; /* time_ns of the stack record; 0 when none was sent */
	__u64 ip; /* 0 for a routine call, which has no use for it */
	char thread[COMM_SIZE];
};

/* clang-format off */
/* A record that has nothing but the model's figures. They are embedded without a name, as -fms-extensions allows. */
#define WIRE_RECORD(name) struct wire_##name { struct wire_header header; struct name##_figures; }
#define WIRE_RECORD_WITH_ORIGIN(name) \
	struct wire_##name { struct wire_header header; struct wire_origin origin; struct name##_figures; }
/* clang-format on */

/*
 * Sent just before the record that quotes its ticket. Whole pages follow, from sp's upward. A thread that has
 * switched stacks sends the one that it left as a WIRE_OUTER_STACK with the same time, and no registers.
 */
struct wire_stack {
	struct wire_header header;
	__u64 registers[REGISTER_COUNT]; /* by DWARF number */
	__u64 ip;
	__u64 sp;
	__u32 bits;
	__u32 pages;
};
