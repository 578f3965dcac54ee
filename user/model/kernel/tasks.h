/* Processes: who they are, how they arrived, and what they did in all. */
#pragma once

#include "user/model/kernel/calls.h"

struct task_ids {
	__u64 start_ns;
	__u32 host_pid;
	__u32 pid; /* as memtrace sees it */
	__u32 ns_pid; /* as it sees itself */
	__u32 proc_id; /* the folder of /proc that describes it */
	char comm[COMM_SIZE];
};

/* The program that a process runs. A fork keeps it and an exec changes it, which shows if either was lost. */
struct program_image {
	__u32 id;
	__u32 bits;
};

enum arrival {
	ARRIVAL_FOUND, /* was running already: its mappings are in /proc */
	ARRIVAL_JOINED, /* first seen in a hook: its mappings follow */
	ARRIVAL_FORKED,
	ARRIVAL_SHARED, /* vfork, or clone with CLONE_VM */
	ARRIVAL_EXEC, /* its mappings follow */
	ARRIVAL_UPDATE, /* fresh names for the record that comes next */
};

struct process_totals {
	__u64 peak_virtual;
	__u64 peak_resident;
	__u64 minor_faults;
	__u64 major_faults;
	__u64 calls;
	__u64 managed[MANAGED_EVENTS];
	__u32 peak_mappings;
	__u32 ignored_hints; /* mmap calls that landed elsewhere than asked */
};

/* The devices that a process has open: bit N for /dev/nvidiaN, and these. */
#define GPU_DEVICE_MINORS 56
#define GPU_DEVICE_CONTROL (1ULL << 56) /* /dev/nvidiactl, or a card past the minors */
#define GPU_DEVICE_UVM (1ULL << 57)
#define GPU_DEVICE_AMD (1ULL << 58)
#define GPU_DEVICE_UNSURE (1ULL << 59) /* it has more descriptors than were looked at */
