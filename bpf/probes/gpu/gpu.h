/* What the GPU probes share. The drivers have no BTF, so only the kernel's own types are relocated. */
#pragma once

#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"

#define NVIDIA_MAJOR 195
#define MINOR_BITS 20

/* The first eight bytes of a module's name. */
#define NAME_NVIDIA_U 0x755f61696469766eULL
#define NAME_AMDGPU 0x0000757067646d61ULL

/* UVM keeps a tag in the low bits of its file's pointer to the address space. */
#define UVM_FILE_TAG 7ULL

/* From UVM's address spaces to their processes: its fault handlers run in kernel threads. */
DEFINE_MAP(uvm_owners, LRU_HASH, __u64, __u32, 4096) __weak;

static __always_inline __u64 uvm_space_of(struct file *file)
{
	return (__u64)BPF_CORE_READ(file, private_data) & ~UVM_FILE_TAG;
}

static __always_inline void note_uvm_owner(struct file *file)
{
	__u64 space = uvm_space_of(file);
	__u32 host_pid = current_host_pid();

	if (space)
		bpf_map_update_elem(&uvm_owners, &space, &host_pid, BPF_ANY);
}
