/* What the loader tells the probes. */
#pragma once

#include "user/model/kernel/basics.h"

#define WIRE_VDSO_SIZE 32768
#define WIRE_MAX_PROCESSES 32768

/* Fixed before loading. */
struct wire_config {
	__u64 cgroup_id;
	__u64 committed_address; /* of the kernel's vm_committed_as; 0 if not needed or hidden */
	__u64 machine_pages; /* of RAM and swap */
	__u32 scope;
	__u32 detail;
	__u32 warn_percent;
	__u32 ring_bytes;
	__u32 pid_namespace; /* the inode of memtrace's own */
	__u32 proc_depth; /* how many levels above that one /proc belongs */
	__u32 failed_calls; /* send each one, for --events */
	__u32 cpus;
	__u32 counter_batch; /* how far one CPU's part of a per-CPU counter may run before it is added in */
	__u32 reserved;
};
