/* What a process asks of a GPU driver, and what the driver reports. */
#pragma once

#include "bpf/wire/header.h"

/* The ioctls of /dev/nvidia-uvm are bare numbers. */
#define UVM_REGISTER_GPU_VASPACE 25
#define UVM_REGISTER_CHANNEL 27
#define UVM_MAP_EXTERNAL_ALLOCATION 33
#define UVM_FREE 34
#define UVM_REGISTER_GPU 37
#define UVM_MIGRATE 51
#define UVM_MAP_DYNAMIC_PARALLELISM_REGION 65
#define UVM_UNMAP_EXTERNAL 66
#define UVM_ALLOC_SEMAPHORE_POOL 68
#define UVM_CREATE_EXTERNAL_RANGE 73
#define UVM_INITIALIZE 0x30000001
#define UVM_MIGRATE_STATUS_AT 72

/* Those of RM, the driver's resource manager, have the size of their parameters above these 16 bits. */
#define RM_ALLOC_MEMORY 0x4627 /* on a card's own device; the others on /dev/nvidiactl */
#define RM_FREE 0x4629
#define RM_ALLOC 0x462b
#define RM_VID_HEAP_CONTROL 0x464a
#define RM_CLASS_AT 12
#define RM_CLASS_SYSTEM_MEMORY 0x3e
#define RM_CLASS_VIDEO_MEMORY 0x40
#define RM_CLASS_USER_PAGES 0x71
#define RM_HEAP_FUNCTION_AT 8
#define RM_HEAP_ALLOCATE 2
#define RM_HEAP_FREE 3

#define NV_ERR_NO_MEMORY 0x51

#define WIRE_GPU_HEAD_WORDS 24
#define WIRE_GPU_FAR_WORDS 8

/* Where one driver or another keeps a status, or the handles of what is mapped, beyond the head of the
 * parameters. */
static const __u32 wire_gpu_far_offsets[WIRE_GPU_FAR_WORDS] = {1176, 1196, 9240, 9260,
							       1188, 1192, 9252, 9256};

static inline int is_rm_command(__u16 command)
{
	return command == RM_ALLOC_MEMORY || command == RM_FREE || command == RM_ALLOC ||
	       command == RM_VID_HEAP_CONTROL;
}

/* An ioctl that returned 0. Its parameters are sent as they are: the loader knows the driver's layout. */
struct wire_gpu_call {
	struct wire_header header;
	struct wire_origin origin;
	__u64 class_bytes; /* RM_ALLOC: where a memory class has its size */
	__u32 command;
	__u32 status;
	__u32 has_status; /* a kprobe saw the driver's handler return it */
	__u32 reserved;
	__u32 head[WIRE_GPU_HEAD_WORDS];
	__u32 far[WIRE_GPU_FAR_WORDS];
};

WIRE_RECORD_WITH_ORIGIN(gpu_mapping);
WIRE_RECORD(gpu_fault);

struct wire_xid {
	struct wire_header header;
	__u32 xid;
	__u32 domain;
	__u32 bus;
	__u32 slot;
	char text[256];
};
