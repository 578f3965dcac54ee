/* What a thread does: mapping calls, their failures, and faults. */
#pragma once

#include <stdbool.h>

#include "user/model/kernel/areas.h"
#include "user/model/kernel/obstacles.h"
#include "user/model/kernel/usage.h"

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
	/* These are no mapping calls, and only their failures are recorded. */
	CALL_FORK = CALL_COUNT,
	CALL_EXECVE,
	CALL_SHMGET,
	/* The GPU driver's, which only the loader names. */
	CALL_GPU_ALLOCATE,
	CALL_GPU_RESERVE,
	CALL_GPU_MAP,
	CALL_GPU_UNMAP,
	CALL_GPU_FREE,
	CALL_GPU_MIGRATE,
	CALL_GPU_PAGE_FAULT,
	CALL_GPU_PIN,
	CALL_GPU_RELEASE, /* of what was allocated or pinned; CALL_GPU_FREE is of what was reserved */
	CALL_GPU_CONTEXT,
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
	__u32 flags; /* madvise: the advice; fork: those of clone */
	__s32 fd; /* shmat: the segment; shmget: the key */
	__u16 error; /* a refused brk has none, and is given ENOMEM */
	__u8 call;
	__u8 compat; /* made through the 32-bit ABI */
};

/* Among the flags of execve: the old program was gone when it failed, so the kernel sends SIGSEGV. */
#define EXEC_PAST_RETURN 0x1

static inline bool exec_was_fatal(const struct call_request *request)
{
	return request->call == CALL_EXECVE && request->flags & EXEC_PAST_RETURN;
}

/* What lies between two addresses. */
struct survey {
	__u64 low;
	__u64 high;
	__u64 mapped;
	__u64 locked;
	__u64 read_only; /* private, not writable */
	__u64 uncommitted; /* of that, what would be committed once writable */
	__u64 promised; /* committed, and copied by a fork */
	__u64 largest_promise; /* the most of that in one mapping */
	__u64 some_have; /* vm_flags */
	__u64 some_lack;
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
	__u64 granted; /* what calls have been given since */
	__u16 call;
	__u16 forbade_code; /* it asked for PROT_EXEC, and was not allowed */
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

struct call_figures {
	struct call_request request;
	__u32 vm_flags; /* of the mapping that mremap or shmat made */
	__u32 mappings; /* how many the process has now */
	char name[FILE_NAME_SIZE];
};

struct failure_figures {
	struct call_request request;
	struct usage usage;
	struct survey range; /* the addresses that the call named */
	struct survey window; /* where the kernel looked for room */
	struct obstacles obstacles;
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
struct touch_figures {
	__u64 address;
	__u64 bytes;
	__u64 resident;
	__u64 own; /* its anonymous and shared memory */
	__u64 runs_go;
	__u64 kind; /* enum touch_kind */
};

#define MAX_WATCHED_PROCESSES 64

/* A thread has written to a word that a watchpoint is on. */
struct write_figures {
	__u64 address;
	__u64 value; /* after the write */
};

/* With that comes the page of the word, and the one before. They have the header of its block, unless that is
 * large. */
#define WRITE_SURROUNDINGS (2 * SMALL_PAGE_BYTES)

struct signal_figures {
	struct trouble trouble; /* of this thread, or else of the process */
	struct surroundings around;
	__u8 instruction[16]; /* when the processor gave no address */
	__u64 address;
	__u64 sp;
	__u64 error_code;
	__s32 code; /* si_code */
	__u16 trap;
	__u8 number;
	__u8 handled;
	__u8 on_alternate_stack;
	__u8 holds_map_failed; /* a register has MAP_FAILED in it */
	__u8 sent_by_other; /* came from another process */
	__u8 handler_switches_stack; /* SA_ONSTACK */
	__u8 in_call; /* it came as a system call returned */
	__u8 in_exec; /* and that was an execve, which had failed with the old program gone */
	__u8 reserved[2];
};

/* An mmap of /dev/nvidia-uvm, or a call that may have ended one. */
struct gpu_mapping_figures {
	__u64 start;
	__u64 end;
	__u32 call;
	__u32 managed;
};

/* A page fault that UVM could not service. The header names the owner of the address space. */
struct gpu_fault_figures {
	__u64 address;
	__u32 reason;
	__u32 by_cpu;
};
