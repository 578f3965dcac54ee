/* A process arrives, maps code, and exits. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/areas.h"
#include "user/model/kernel/tasks.h"

struct wire_process {
	struct wire_header header;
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
	struct wire_path cgroup;
};

struct wire_exit {
	struct wire_header header;
	struct task_ids task;
	struct program_image image;
	struct process_totals totals;
	struct trouble trouble;
	__u64 gpu_devices; /* GPU_DEVICE_*, unless the status is 0 */
	__u32 status; /* as wait(2) gives it */
	__u32 parent_host_pid;
};

struct wire_mapping {
	struct wire_header header;
	struct area area;
	__u64 file_offset;
	__u64 device;
	__u64 inode;
	__u64 file_size;
	struct wire_path path; /* from the process's root */
	struct wire_path device_path; /* from the root of its filesystem */
};
