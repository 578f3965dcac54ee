/*
 * What the probes and the loader say to each other. Records share one ring buffer, so they arrive
 * in order. Each begins with a header, has fixed-width fields and no hidden padding. Sizes are in
 * bytes, times are CLOCK_MONOTONIC nanoseconds, and a "host" id is the initial pid namespace's.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

#define WIRE_PAGE 4096ULL
#define WIRE_NAME_SIZE 16
#define WIRE_FILE_NAME_SIZE 32
#define WIRE_PATH_SIZE 1016
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define WIRE_REGISTERS 32
#else
#define WIRE_REGISTERS 17
#endif
#define WIRE_VDSO_SIZE 32768
#define WIRE_MAX_PROCESSES 32768
#define WIRE_MAX_TARGETS 256
#define WIRE_MAX_AT_FULL 64 /* with --detail auto */
#define WIRE_MAX_CGROUPS 4096
#define WIRE_UNLIMITED (~0ULL)

/* The kernel's vm_flags. */
#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define VM_GROWSDOWN 0x100
#define VM_PFNMAP 0x400
#define VM_LOCKED 0x2000
#define VM_DONTCOPY 0x20000
#define VM_ACCOUNT 0x100000
#define VM_NORESERVE 0x200000
#define VM_HUGETLB 0x400000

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
	WIRE_KINDS,
};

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
enum wire_managed_event {
	MANAGED_CPU_FAULT,
	MANAGED_GPU_FAULT,
	MANAGED_EVICTION,
	MANAGED_EVENTS,
};

enum wire_limit {
	LIMIT_ADDRESS_SPACE,
	LIMIT_MAP_COUNT,
	LIMIT_RLIMIT_AS,
	LIMIT_RLIMIT_DATA,
	LIMIT_COUNT,
};

enum wire_detail_level {
	DETAIL_LIGHT,
	DETAIL_FULL,
	DETAIL_AUTO,
};

enum wire_scope {
	SCOPE_PIDS,
	SCOPE_CGROUP,
	SCOPE_ALL,
};

/* Fixed before loading. */
struct wire_config {
	__u64 cgroup_id;
	__u64 committed_address; /* of the kernel's vm_committed_as; 0 if not needed or hidden */
	__u32 scope;
	__u32 detail;
	__u32 warn_percent;
	__u32 ring_bytes;
	__u32 pid_namespace; /* the inode of memtrace's own */
	__u32 proc_depth; /* how many levels above that one /proc belongs */
	__u32 failed_calls; /* send each one, for --events */
	__u32 reserved;
};

/* Kept for each CPU. */
struct wire_counters {
	__u64 calls[CALL_COUNT][2]; /* succeeded, failed */
	__u64 managed[MANAGED_EVENTS];
	__u64 lost;
};

/* Every failure with one signature, including those that were folded and never sent. */
struct wire_storm {
	__u64 count;
	__u64 last_ns;
	__u64 budget;
	__u64 was_sent;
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
	char names[WIRE_PATH_SIZE];
};

struct wire_task {
	__u64 start_ns;
	__u32 host_pid;
	__u32 pid; /* as memtrace sees it */
	__u32 ns_pid; /* as it sees itself */
	__u32 proc_id; /* the folder of /proc that describes it */
	char comm[WIRE_NAME_SIZE];
};

/* The program that a process runs. A fork keeps it and an exec changes it, which shows if either was lost. */
struct wire_image {
	__u32 id;
	__u32 bits;
};

enum wire_arrival {
	ARRIVAL_FOUND, /* was running already: its mappings are in /proc */
	ARRIVAL_JOINED, /* first seen in a hook: its mappings follow */
	ARRIVAL_FORKED,
	ARRIVAL_SHARED, /* vfork, or clone with CLONE_VM */
	ARRIVAL_EXEC, /* its mappings follow */
	ARRIVAL_UPDATE, /* fresh names for the record that comes next */
};

struct wire_process {
	struct wire_header header;
	struct wire_task task;
	__u64 gpu_devices; /* WIRE_GPU_*, for a process that was running already */
	__u32 arrival;
	__u32 forker_host_pid;
	__u32 parent_host_pid;
	__u32 image_id;
	__u32 bits;
	__u32 mappings;
	__u32 uid;
	__u32 mount_namespace; /* its inode */
	struct wire_path cgroup;
};

/* How long after a failed call, with nothing like it succeeding since, a death is put down to it. */
#define WIRE_FAILURE_TO_DEATH_NS 2000000000ULL

/* The latest failed call, and when a call of a like size next succeeded. */
struct wire_trouble {
	__u64 signature;
	__u64 failed_ns;
	__u64 recovered_ns;
	__u64 bytes;
	__u32 call;
	__u32 host_tid;
};

struct wire_totals {
	__u64 peak_virtual;
	__u64 peak_resident;
	__u64 minor_faults;
	__u64 major_faults;
	__u64 calls;
	__u64 managed[MANAGED_EVENTS];
	__u32 peak_mappings;
	__u32 ignored_hints; /* mmap calls that landed elsewhere than asked */
};

struct wire_exit {
	struct wire_header header;
	struct wire_task task;
	struct wire_image image;
	struct wire_totals totals;
	struct wire_trouble trouble;
	__u64 gpu_devices; /* WIRE_GPU_*, unless the status is 0 */
	__u32 status; /* as wait(2) gives it */
	__u32 parent_host_pid;
};

#define WIRE_MAPPING_LAYOUT 0x1 /* part of a listing of the whole address space */
#define WIRE_MAPPING_EXE 0x2
#define WIRE_MAPPING_VDSO 0x4
#define WIRE_MAPPING_STACK 0x8
#define WIRE_MAPPING_FILE 0x10
#define WIRE_MAPPING_PATHS 0x20 /* the record goes on past `area`, as for every executable file */
#define WIRE_MAPPING_FAULTED 0x40 /* not news of code: the file that the next signal is about */

/* The most mappings that one listing holds. */
#define WIRE_LAYOUT_MAPPINGS 256

struct wire_area {
	__u64 start;
	__u64 end;
	__u64 vm_flags;
	__u32 traits; /* WIRE_MAPPING_* */
	__u32 reserved;
	char name[WIRE_FILE_NAME_SIZE]; /* of the file, without its folders */
};

struct wire_mapping {
	struct wire_header header;
	struct wire_area area;
	__u64 file_offset;
	__u64 device;
	__u64 inode;
	__u64 file_size;
	struct wire_path path; /* from the process's root */
	struct wire_path device_path; /* from the root of its filesystem */
};

/* Sent just before the record that quotes its ticket. Whole pages follow, from sp's upward. */
struct wire_stack {
	struct wire_header header;
	__u64 registers[WIRE_REGISTERS]; /* by DWARF number */
	__u64 ip;
	__u64 sp;
	__u32 bits;
	__u32 pages;
};

/* Where in the program a record came from. */
struct wire_origin {
	__u64 site; /* a cheap hash of the call stack */
	__u64 ticket; /* time_ns of the stack record; 0 when none was sent */
	__u64 ip; /* 0 for a routine call, which has no use for it */
	char thread[WIRE_NAME_SIZE];
};

struct wire_request {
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

struct wire_call {
	struct wire_header header;
	struct wire_origin origin;
	struct wire_request request;
	__u32 vm_flags; /* of the mapping that mremap or shmat made */
	__u32 mappings; /* how many the process has now */
	char name[WIRE_FILE_NAME_SIZE];
};

struct wire_usage {
	__u64 virtual;
	__u64 data;
	__u64 locked;
	__u64 resident;
	__u64 address_space;
	__u64 rlimit_as;
	__u64 rlimit_data;
	__u64 rlimit_memlock;
	__u32 mappings;
	__u32 max_mappings;
};

/* What lies between two addresses. */
struct wire_survey {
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

struct wire_failure {
	struct wire_header header;
	struct wire_origin origin;
	struct wire_request request;
	struct wire_usage usage;
	struct wire_survey range; /* the addresses that the call named */
	struct wire_survey window; /* where the kernel looked for room */
	struct wire_area area; /* brk: the next mapping; otherwise the one at the address */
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

enum wire_backing {
	BACKING_NONE,
	BACKING_DISK,
	BACKING_TMPFS,
	BACKING_HUGE_PAGES,
};

/* What lay around the address of a fault. */
struct wire_surroundings {
	struct wire_area at; /* the mapping that holds the address, or else the next one up */
	struct wire_area below; /* the one before that, if it is near */
	struct wire_area stack; /* the first writable one from the stack pointer up */
	__u64 rlimit_stack;
	__u64 heap_start;
	__u64 file_offset; /* of the address, in the file of `at` */
	__u64 file_size;
	__u64 tmpfs_size; /* 0 for no limit */
	__u64 tmpfs_used;
	__u32 backing;
	__u8 at_rlimit_as; /* too near it for the stack to reach the address */
	__u8 filled_below; /* the last bytes of `below` are not zero, as after a loop that ran through them */
	__u8 reserved;
	__u8 known; /* the rest is not filled in for a write barrier's routine faults */
};

#define TRAP_PAGE_FAULT 14

/* Of a fault's error code, which is in x86's form everywhere. */
#define PAGE_FAULT_PRESENT 0x1
#define PAGE_FAULT_WRITE 0x2
#define PAGE_FAULT_USER 0x4
#define PAGE_FAULT_EXECUTE 0x10

/* Stands for an exit with a status other than 0, or a SIGKILL or SIGTERM to itself, by a thread that has
 * taken a fault. */
#define WIRE_QUIT_SIGNAL 0

struct wire_signal {
	struct wire_header header;
	struct wire_origin origin;
	struct wire_trouble trouble; /* of this thread, or else of the process */
	struct wire_surroundings around;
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
	__u8 reserved[4];
};

/* SIGKILL or a crash signal from another process. The header names the target. */
struct wire_kill {
	struct wire_header header;
	struct wire_task sender;
	__u64 resident;
	__u64 cgroup_limit; /* the tightest over the target; 0 for none */
	__u32 number;
	__u32 reserved;
};

/* A thread that takes major faults has had to reclaim memory itself. At most one a second. */
struct wire_reclaim {
	struct wire_header header;
	__u64 resident;
	__u64 limit; /* of the cgroup that is full; 0 when it is the machine */
	__u32 proc_tid;
	__u32 reserved;
	struct wire_origin origin;
	struct wire_path limit_cgroup;
};

/* A signal handler returned. */
struct wire_resume {
	struct wire_header header;
	__u64 ip;
	__u64 sp;
};

/* The kernel's enum oom_constraint. */
enum wire_constraint {
	OOM_GLOBAL,
	OOM_CPUSET,
	OOM_MEMPOLICY,
	OOM_CGROUP,
};

/* The header names the victim. */
struct wire_oom_kill {
	struct wire_header header;
	struct wire_origin origin; /* only if the victim was the trigger */
	struct wire_task victim;
	struct wire_task trigger;
	__u64 limit;
	__u64 anon;
	__u64 file;
	__u64 shmem;
	__u32 constraint;
	__u8 inferred; /* from the cgroups' counters, for want of a kprobe */
	__u8 whole_group; /* memory.oom.group applies */
	__u8 bystander; /* killed for that alone */
	__u8 reserved;
	struct wire_path limit_cgroup;
};

#include "bpf/wire/gpu.h"
#include "bpf/wire/limits.h"

#pragma GCC diagnostic pop
