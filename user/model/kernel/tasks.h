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
#define GPU_DEVICE_CARDS ((1ULL << GPU_DEVICE_MINORS) - 1)
#define GPU_DEVICE_CONTROL (1ULL << 56) /* /dev/nvidiactl, or a card past the minors */
#define GPU_DEVICE_UVM (1ULL << 57)
#define GPU_DEVICE_AMD (1ULL << 58)
#define GPU_DEVICE_UNSURE (1ULL << 59) /* it has more descriptors than were looked at */

struct arrival_figures {
	struct task_ids task;
	__u64 gpu_devices; /* GPU_DEVICE_*, for a process that was running already */
	__u32 arrival;
	__u32 forker_host_pid;
	__u32 parent_host_pid;
	__u32 image_id;
	__u32 bits;
	__u32 mappings;
	__u32 uid;
	__u32 mount_namespace; /* its inode */
};

struct exit_figures {
	struct task_ids task;
	struct program_image image;
	struct process_totals totals;
	struct trouble trouble;
	__u64 gpu_devices; /* GPU_DEVICE_*, unless the status is 0 */
	__u32 status; /* as wait(2) gives it */
	__u32 parent_host_pid;
};

/* SIGKILL, SIGTERM or a crash signal from another process. The header names the target. */
struct kill_figures {
	struct task_ids sender;
	__u64 resident;
	__u64 own; /* its anonymous and shared memory */
	__u64 cgroup_limit; /* the tightest over the target; 0 for none */
	__u32 number;
	__u32 senders_parent_host_pid;
	char senders_cgroup[FILE_NAME_SIZE]; /* its last name, unless the target is in it too */
	__u8 from_above; /* the sender is the target's tracer, or one of its present ancestors */
	__u8 reserved[7];
};

/* The header names the victim, and has a stack only if that was the trigger. */
struct oom_kill_figures {
	struct task_ids victim;
	struct task_ids trigger;
	__u64 limit;
	__u64 anon;
	__u64 file;
	__u64 shmem;
	__u64 page_tables;
	__u32 huge_looked; /* how many of its huge pages were looked into */
	__u32 huge_sparse; /* and found to be mostly unused */
	__u32 constraint;
	__u8 inferred; /* from the cgroups' counters, for want of a kprobe */
	__u8 whole_group; /* memory.oom.group applies */
	__u8 bystander; /* killed for that alone */
	__u8 reserved;
};
