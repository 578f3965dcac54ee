/* Tells the GPU drivers' devices from other files, wherever their nodes are and whatever they are called. */
#include "bpf/probes/gpu/gpu.h"

#define DESCRIPTORS_A_BATCH 64
#define DESCRIPTOR_BATCHES 64

/* One of the WIRE_GPU_ bits, or 0. */
static __always_inline __u64 device_of(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFCHR)
		return 0;

	__u32 device = BPF_CORE_READ(inode, i_rdev), minor = device & ((1 << MINOR_BITS) - 1);

	if (device >> MINOR_BITS == NVIDIA_MAJOR)
		return minor < GPU_DEVICE_MINORS ? 1ULL << minor : GPU_DEVICE_CONTROL;

	/* The others' major numbers are not fixed, or not theirs alone. */
	__u64 name = module_name_start(BPF_CORE_READ(file, f_op, owner));

	if (name == NAME_NVIDIA_U)
		return minor ? 0 : GPU_DEVICE_UVM;
	return name == NAME_AMDGPU ? GPU_DEVICE_AMD : 0;
}

__noinline __u64 gpu_device_of(__u64 file)
{
	return file ? device_of((void *)file) : 0;
}

/* It does not call the function above: a program may go only eight calls deep. */
__noinline __u64 gpu_device_in_slot(__u64 slot, __u32 host_pid)
{
	__u64 file = read_word(slot), device = file ? device_of((void *)file) : 0;
	__u64 space = device == GPU_DEVICE_UVM ? uvm_space_of((void *)file) : 0;

	/* A child inherits the descriptor, but the address space stays its parent's. */
	if (space)
		bpf_map_update_elem(&uvm_owners, &space, &host_pid, BPF_NOEXIST);
	return device;
}

__noinline __u64 gpu_devices_in_batch(__u64 slots, __u32 host_pid)
{
	__u64 devices = 0;

	for (__u64 i = 0; i < DESCRIPTORS_A_BATCH; i++)
		devices |= gpu_device_in_slot(slots + 8 * i, host_pid);
	return devices;
}

__noinline __u64 open_gpu_devices(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 slots = (__u64)BPF_CORE_READ(table, fd), devices = 0;
	/* A table's size is a multiple of the batch. */
	__u64 end = slots + 8ULL * BPF_CORE_READ(table, max_fds);
	__u32 host_pid = BPF_CORE_READ(task, tgid);

	for (int i = 0; i < DESCRIPTOR_BATCHES && slots < end; i++, slots += 8 * DESCRIPTORS_A_BATCH)
		devices |= gpu_devices_in_batch(slots, host_pid);
	return slots < end ? devices | GPU_DEVICE_UNSURE : devices;
}
