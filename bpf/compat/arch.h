/* Each architecture's header has the same names, and all that the probes know of it. */
#pragma once

#include "bpf/compat/kernel.h"

/* sigreturn leaves this in place of its own number. */
#define AFTER_SIGRETURN (-1)

#define SYSCALL_LIMIT 464

/* In the tables of calls, beside those of `enum call`. There CALL_FORK stands for clone. */
#define FORK_CALL CALL_NAME_COUNT
#define VFORK_CALL (CALL_NAME_COUNT + 1)
#define CLONE3_CALL (CALL_NAME_COUNT + 2)
#define WRITE_CALL (CALL_NAME_COUNT + 3)
#define WRITEV_CALL (CALL_NAME_COUNT + 4)

#define STANDARD_OUTPUT 1
#define STANDARD_ERROR 2

struct place {
	__u64 ip;
	__u64 sp;
	bool in_call;
};

struct ioctl_arguments {
	int fd;
	__u32 command;
	__u64 parameters;
};

#ifdef __TARGET_ARCH_arm64
#include "bpf/compat/arm64.h"
#else
#include "bpf/compat/x86.h"
#endif
