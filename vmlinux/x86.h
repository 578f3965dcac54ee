/* The types that differ by architecture. */
#pragma once

struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, sp;
	unsigned long cs;
};

struct thread_info {
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
	unsigned long trap_nr;
	unsigned long error_code;
};

struct pci_sysdata {
	int domain;
};
