/* Faults, and the signals that end a process. */
#pragma once

#include "bpf/wire/header.h"
#include "user/model/kernel/areas.h"
#include "user/model/kernel/tasks.h"

struct wire_signal {
	struct wire_header header;
	struct wire_origin origin;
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
	__u8 reserved[4];
};

/* A signal handler returned. */
struct wire_resume {
	struct wire_header header;
	__u64 ip;
	__u64 sp;
};

/* SIGKILL or a crash signal from another process. The header names the target. */
struct wire_kill {
	struct wire_header header;
	struct task_ids sender;
	__u64 resident;
	__u64 cgroup_limit; /* the tightest over the target; 0 for none */
	__u32 number;
	__u32 reserved;
};
