/*
 * The kernel types that the probes read, with only the fields in use. libbpf finds each field by
 * name in the running kernel, so order and omissions do not matter. A "___suffix" is another
 * version's shape of the same type; bpf/kernel.h chooses between them.
 */
#pragma once

#include "vmlinux/base.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#include "vmlinux/files.h"
#include "vmlinux/memory.h"
#include "vmlinux/tasks.h"

enum bpf_func_id {
	BPF_FUNC_get_current_task_btf = 158,
};

struct pci_bus {
	unsigned char number;
	void *sysdata;
};

struct pci_sysdata {
	int domain;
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
