/* What else can be in a call's way, beside the limits of its own address space. */
#pragma once

#include "user/model/kernel/basics.h"

/* `limit` is UNLIMITED where none applies. */
struct quota {
	__u64 used;
	__u64 limit;
};

/* For fork and execve. Each counts threads, and of several levels is the one with the least room. */
struct task_quotas {
	struct quota user; /* RLIMIT_NPROC */
	struct quota machine; /* kernel.threads-max, which the probe does not know */
	struct quota pids; /* kernel.pid_max, which it knows only since 6.14 */
	struct quota cgroup; /* pids.max */
	__u32 uid;
	__u32 init_has_died; /* of the pid namespace that its children would be in */
};

/* For shmget, in the caller's IPC namespace. */
struct segment_quotas {
	struct quota bytes; /* kernel.shmall */
	struct quota count; /* kernel.shmmni */
	__u64 largest; /* kernel.shmmax */
};

enum filtering {
	FILTER_NOT_INVOLVED,
	FILTER_POSSIBLE, /* it has a seccomp filter, and the probe cannot tell whether the call ran */
	FILTER_REFUSED,
};

/* Of the file that was to be mapped or run. */
#define FILE_REGULAR 0x1
#define FILE_READABLE 0x2
#define FILE_WRITABLE 0x4
#define FILE_ON_NOEXEC 0x8

struct file_identity {
	__u64 device;
	__u64 inode;
	__u64 size;
};

struct obstacles {
	struct task_quotas tasks;
	struct segment_quotas segments;
	struct file_identity file;
	__u64 cgroup_memory_limit; /* fork and execve: the tightest; 0 for none */
	__u8 file_traits; /* FILE_* */
	__u8 filtering;
	__u8 denies_write_execute; /* after prctl(PR_SET_MDWE) */
	__u8 forbids_brk; /* its soft RLIMIT_DATA is 0 */
	__u8 selinux_enforces; /* which the probe does not know */
	__u8 reserved[3];
};
