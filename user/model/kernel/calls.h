/* Mapping calls, and how they failed. */
#pragma once

#include "user/model/kernel/basics.h"

/* One name for every ABI's spelling of a call. */
enum call {
	CALL_NONE,
	CALL_MMAP,
	CALL_MUNMAP,
	CALL_MPROTECT,
	CALL_MREMAP,
	CALL_BRK,
	CALL_MADVISE,
	CALL_MLOCK,
	CALL_MUNLOCK,
	CALL_MLOCKALL,
	CALL_MUNLOCKALL,
	CALL_SHMAT,
	CALL_SHMDT,
	CALL_MBIND,
	CALL_MSEAL,
	CALL_REMAP_FILE_PAGES,
	CALL_COUNT,
	/* The GPU driver's, which only the loader names. */
	CALL_GPU_ALLOCATE = CALL_COUNT,
	CALL_GPU_RESERVE,
	CALL_GPU_MAP,
	CALL_GPU_UNMAP,
	CALL_GPU_FREE,
	CALL_GPU_MIGRATE,
	CALL_GPU_PAGE_FAULT,
	CALL_NAME_COUNT,
};

/* What UVM does for managed memory. */
enum managed_event {
	MANAGED_CPU_FAULT,
	MANAGED_GPU_FAULT,
	MANAGED_EVICTION,
	MANAGED_EVENTS,
};

struct call_request {
	__u64 address; /* brk: the old break */
	__u64 length; /* mremap: the new length; brk: the growth asked for */
	__u64 old_length; /* mremap */
	__u64 result; /* brk: the new break */
	__u32 prot;
	__u32 flags; /* madvise: the advice */
	__s32 fd; /* shmat: the segment */
	__u16 error; /* a refused brk has none, and is given ENOMEM */
	__u8 call;
	__u8 compat; /* made through the 32-bit ABI */
};

/* What lies between two addresses. */
struct survey {
	__u64 low;
	__u64 high;
	__u64 mapped;
	__u64 locked;
	__u64 read_only; /* private, not writable */
	__u64 uncommitted; /* of that, what would be committed once writable */
	__u64 largest_gap;
	__u64 first_hole; /* `high` when there is none */
	__u32 cuts; /* how many of the two ends fall inside a mapping */
	__u32 complete;
};

/* How long after a failed call, with nothing like it succeeding since, a death is put down to it. */
#define FAILURE_TO_DEATH_NS 2000000000ULL

/* The latest failed call, and when a call of a like size next succeeded. */
struct trouble {
	__u64 signature;
	__u64 failed_ns;
	__u64 recovered_ns;
	__u64 bytes;
	__u32 call;
	__u32 host_tid;
};

/* Every failure with one signature, including those that were folded and never sent. */
struct storm_tally {
	__u64 count;
	__u64 last_ns;
	__u64 budget;
	__u64 was_sent;
};

/* Kept for each CPU. */
struct probe_counters {
	__u64 calls[CALL_COUNT][2]; /* succeeded, failed */
	__u64 managed[MANAGED_EVENTS];
	__u64 lost;
};
