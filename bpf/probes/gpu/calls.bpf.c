/*
 * The calls by which a process gets and gives back GPU memory, seen as the system call returns.
 *
 * They are sent at every detail. They are few, each costs the driver far more than its record
 * costs, and without them an Xid's address says nothing.
 *
 * The driver's ioctls return 0 even when they fail, and leave their status at an offset that has
 * moved between versions. A kprobe on each handler gives the status whatever the version. Without
 * kprobes the loader looks it up in the parameters.
 */
#include "bpf/probes/gpu/gpu.h"

#define UVM_MIGRATE_BYTES_AT 8
#define RM_CLASS_PARAMETERS_AT 16
#define RM_CLASS_BYTES_AT 64

/* One driver or another has RM_ALLOC's status between these. */
#define RM_FIRST_STATUS_AT 24
#define RM_LAST_STATUS_AT 40

#define STATUS_SEEN (1ULL << 32)

SEC("kretprobe")
int BPF_KRETPROBE(on_uvm_return, __u32 status)
{
	struct thread *thread = find_process(current_host_pid()) ? need_thread() : NULL;

	if (thread)
		thread->uvm_status = STATUS_SEEN | status;
	return 0;
}

static __always_inline bool is_uvm_command(__u32 command)
{
	switch (command) {
	case UVM_REGISTER_GPU_VASPACE:
	case UVM_REGISTER_CHANNEL:
	case UVM_MAP_EXTERNAL_ALLOCATION:
	case UVM_FREE:
	case UVM_REGISTER_GPU:
	case UVM_MIGRATE:
	case UVM_MAP_DYNAMIC_PARALLELISM_REGION:
	case UVM_UNMAP_EXTERNAL:
	case UVM_ALLOC_SEMAPHORE_POOL:
	case UVM_CREATE_EXTERNAL_RANGE:
	case UVM_INITIALIZE:
		return true;
	default:
		return false;
	}
}

static __always_inline __u32 read_parameter(__u64 parameters, __u64 offset)
{
	__u32 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)(parameters + offset));
	return word;
}

static __always_inline bool begins_or_ends_shortage(__u64 parameters)
{
	struct process *process = find_process(current_host_pid());
	__u32 status = read_parameter(parameters, UVM_MIGRATE_STATUS_AT);
	__u64 bytes;

	if (!process || (status != NV_ERR_NO_MEMORY && (status || !process->refused_prefetch)))
		return false;
	bpf_probe_read_user(&bytes, sizeof(bytes), (void *)(parameters + UVM_MIGRATE_BYTES_AT));
	if (!status && bytes < process->refused_prefetch / 2)
		return false;
	process->refused_prefetch = status ? bytes : 0;
	return true;
}

/* Programs prefetch, and make objects other than memory, at a high rate. Only a shortage there is news. */
__noinline int is_about_gpu_memory(__u32 command, __u64 parameters)
{
	if (command == UVM_MIGRATE)
		return begins_or_ends_shortage(parameters);
	if ((__u16)command == RM_VID_HEAP_CONTROL) {
		__u32 function = read_parameter(parameters, RM_HEAP_FUNCTION_AT);

		return function == RM_HEAP_ALLOCATE || function == RM_HEAP_FREE;
	}

	__u32 class = read_parameter(parameters, RM_CLASS_AT);

	if ((__u16)command != RM_ALLOC || class == RM_CLASS_VIDEO_MEMORY || class == RM_CLASS_SYSTEM_MEMORY ||
	    class == RM_CLASS_USER_PAGES)
		return true;
	for (__u64 at = RM_FIRST_STATUS_AT; at <= RM_LAST_STATUS_AT; at += 4)
		if (read_parameter(parameters, at) == NV_ERR_NO_MEMORY)
			return true;
	return false;
}

/* Short parameters can end where their mapping does, and one absent page fails a whole read. */
__noinline __u64 readable_bytes(__u64 parameters)
{
	__u64 to_page_end = SMALL_PAGE_BYTES - parameters % SMALL_PAGE_BYTES;
	char byte;

	return bpf_probe_read_user(&byte, 1, (void *)(parameters + to_page_end)) ? to_page_end
										 : SMALL_PAGE_BYTES;
}

__noinline int send_gpu_call(__u64 regs, __u32 command, __u64 parameters, __u64 status)
{
	struct process *process = find_process(current_host_pid());
	/* Objects of every kind are freed alike, and no report shows by whom. */
	__u64 site = (__u16)command == RM_FREE ? 0 : site_with_frames(regs, bpf_ktime_get_ns());
	__u64 ticket = site ? sample_stack(regs, site) : 0, class_parameters;
	__u64 size = readable_bytes(parameters);
	struct wire_gpu_call *record = ring_reserve(sizeof(*record), URGENCY_RARE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_GPU_CALL, process);
	fill_origin(&record->origin, (void *)regs, site, ticket);
	record->command = command;
	record->status = status;
	record->has_status = status >> 32;
	__builtin_memset(record->head, 0, sizeof(record->head));
	if (size > sizeof(record->head))
		size = sizeof(record->head);
	bpf_probe_read_user(record->head, size, (void *)parameters);
	for (int i = 0; i < WIRE_GPU_FAR_WORDS; i++)
		record->far[i] = read_parameter(parameters, wire_gpu_far_offsets[i]);
	bpf_probe_read_user(&class_parameters, 8, (void *)(parameters + RM_CLASS_PARAMETERS_AT));
	record->class_bytes = 0;
	if ((__u16)command == RM_ALLOC)
		bpf_probe_read_user(&record->class_bytes, 8, (void *)(class_parameters + RM_CLASS_BYTES_AT));
	/* The loader attaches the kprobes when it hears of the driver, so this should not wait. */
	if (command == UVM_INITIALIZE)
		ring_send_now(record);
	else
		ring_send_batched(record, sizeof(*record));
	return 0;
}

__noinline int on_ioctl(__u64 regs, __u64 returned)
{
	struct ioctl_arguments call = read_ioctl((void *)regs);
	bool for_uvm = is_uvm_command(call.command);

	if (!for_uvm && !is_rm_command(call.command))
		return 0;

	struct file *file = file_of_descriptor(call.fd);
	__u64 devices = for_uvm ? GPU_DEVICE_UVM : GPU_DEVICE_CONTROL | GPU_DEVICE_CARDS;

	if (!(gpu_device_of((__u64)file) & devices) || !traced_process())
		return 0;

	struct thread *thread = find_thread();
	__u64 status = thread ? thread->uvm_status : 0;

	if (thread)
		thread->uvm_status = 0;
	if (for_uvm)
		note_uvm_owner(file);
	if (!returned && is_about_gpu_memory(call.command, call.parameters))
		send_gpu_call(regs, call.command, call.parameters, status);
	return 0;
}

/* Managed memory is an mmap of the UVM device, and ends as any mapping does. `fd` is -1 for no file. */
__noinline int on_managed_change(__u64 regs, __u32 call, __u64 start, __u64 end, int fd)
{
	struct process *process = find_process(current_host_pid());
	struct file *file = file_of_descriptor(fd);
	bool managed = gpu_device_of((__u64)file) == GPU_DEVICE_UVM;

	if (!process)
		return 0;
	if (managed) {
		note_uvm_owner(file);
		if (!process->managed_end || start < process->managed_start)
			process->managed_start = start;
		if (end > process->managed_end)
			process->managed_end = end;
	} else if (start >= process->managed_end || end <= process->managed_start) {
		return 0;
	}

	__u64 site = site_with_frames(regs, bpf_ktime_get_ns()), ticket = sample_stack(regs, site);
	struct wire_gpu_mapping *record = ring_reserve(sizeof(*record), URGENCY_RARE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_GPU_MAPPING, process);
	fill_origin(&record->origin, NULL, site, ticket);
	record->start = start;
	record->end = end;
	record->call = call;
	record->managed = managed;
	ring_send_batched(record, sizeof(*record));
	return 0;
}
