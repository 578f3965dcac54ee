/*
 * The kernel types that the probes read, with only the fields in use. libbpf finds each field by
 * name in the running kernel, so order and omissions do not matter. A "___suffix" is another
 * version's shape of the same type; bpf/compat/kernel.h chooses between them.
 */
#pragma once

#include "vmlinux/base.h"

/* These two are ABI, and the verifier knows them by their offsets. */
struct user_pt_regs {
#ifdef __TARGET_ARCH_arm64
	__u64 regs[31], sp, pc, pstate;
#else
	__u64 regs[21];
#endif
};

struct bpf_perf_event_data {
	struct user_pt_regs regs;
	__u64 sample_period, addr;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#ifdef __TARGET_ARCH_arm64
#include "vmlinux/arm64.h"
#else
#include "vmlinux/x86.h"
#endif

#include "vmlinux/files.h"
#include "vmlinux/memory.h"
#include "vmlinux/tasks.h"

enum bpf_func_id {
	BPF_FUNC_get_current_task_btf = 158,
};

struct pci_bus {
	unsigned char number;
	void *sysdata;
	int domain_nr;
};

struct pci_dev {
	struct pci_bus *bus;
	unsigned int devfn;
};

struct mutex {
	long owner;
};

struct seq_file;

struct bpf_iter_meta {
	struct seq_file *seq;
	__u64 session_id;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
