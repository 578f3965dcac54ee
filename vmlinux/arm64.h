/* The types that differ by architecture. */
#pragma once

struct pt_regs {
	__u64 regs[31], sp, pc, orig_x0;
	int syscallno;
};

struct thread_info {
	unsigned long flags;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
	unsigned long fault_code;
};
