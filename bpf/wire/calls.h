/* Mapping calls, their failures, and sampled page faults. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/areas.h"
#include "user/model/kernel/calls.h"
#include "user/model/kernel/usage.h"

struct wire_call {
	struct wire_header header;
	struct wire_origin origin;
	struct call_request request;
	__u32 vm_flags; /* of the mapping that mremap or shmat made */
	__u32 mappings; /* how many the process has now */
	char name[FILE_NAME_SIZE];
};

struct wire_failure {
	struct wire_header header;
	struct wire_origin origin;
	struct call_request request;
	struct usage usage;
	struct survey range; /* the addresses that the call named */
	struct survey window; /* where the kernel looked for room */
	struct area area; /* brk: the next mapping; otherwise the one at the address */
	__u64 signature;
	__u64 ordinal; /* among the failures with this signature */
	__u64 heap_and_data; /* what brk holds against RLIMIT_DATA */
	__u64 committed;
	__u64 peak_virtual; /* 0 unless other threads can have unmapped something since the refusal */
	__u8 may_lock; /* has CAP_IPC_LOCK */
	__u8 locks_future; /* after mlockall(MCL_FUTURE) */
	__u8 huge_file;
	__u8 has_fallback; /* the C library has another way to get the memory */
	__u8 reserved[4];
};

/* A sampled page fault, standing for `bytes` of newly resident memory. */
struct wire_touch {
	struct wire_header header;
	struct wire_origin origin;
	__u64 address;
	__u64 bytes;
};
