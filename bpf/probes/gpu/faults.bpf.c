/*
 * Page faults in managed memory, which UVM services by moving pages between the processors.
 *
 * The task that runs these hooks is a kernel thread, or whoever needs the room. The owner is found
 * from UVM's address space, and a pointer that is not a known one counts for nobody.
 */
#include "bpf/probes/gpu/gpu.h"

#define UVM_CPU 0

static __always_inline __u32 owner_of_space(__u64 space)
{
	__u32 *host_pid = bpf_map_lookup_elem(&uvm_owners, &space);

	return host_pid ? *host_pid : 0;
}

/* In drivers 515 to 595 a block has a count, a mutex and its range, which begins with the address space. */
static __always_inline __u32 owner_of_block(__u64 block)
{
	return owner_of_space(read_word(read_word(block + 8 + bpf_core_type_size(struct mutex))));
}

static __always_inline int count_for(__u32 host_pid, enum managed_event event)
{
	struct process *process = find_process(host_pid);
	struct probe_counters *counts = cpu_counters();

	if (counts && (process || config.scope == SCOPE_ALL))
		__sync_fetch_and_add(&counts->managed[event], 1);
	if (process)
		__sync_fetch_and_add(&process->totals.managed[event], 1);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(on_uvm_service, __u32 processor, __u64 block)
{
	if (processor != UVM_CPU)
		return count_for(owner_of_block(block), MANAGED_GPU_FAULT);
	return count_for(owner_of_block(block) ?: current_host_pid(), MANAGED_CPU_FAULT);
}

SEC("kprobe")
int BPF_KPROBE(on_uvm_eviction, __u64 block)
{
	return count_for(owner_of_block(block), MANAGED_EVICTION);
}

static __always_inline int send_fatal_fault(__u64 space, __u64 address, __u32 reason, bool by_cpu)
{
	__u32 host_pid = owner_of_space(space);

	if (!find_process(host_pid))
		return 0;

	struct wire_gpu_fault *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(NULL);
	record->header = (struct wire_header){
		.kind = WIRE_GPU_FAULT, .host_pid = host_pid, .time_ns = bpf_ktime_get_ns()};
	record->address = address;
	record->reason = reason;
	record->by_cpu = by_cpu;
	ring_send_now(record);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(on_uvm_gpu_fatal, __u32 gpu, __u64 space, __u64 entry, __u32 reason)
{
	return send_fatal_fault(space, read_word(entry), reason, false);
}

SEC("kprobe")
int BPF_KPROBE(on_uvm_cpu_fatal, __u64 space, __u64 address, __u8 is_write, __u32 reason)
{
	return send_fatal_fault(space, address, reason, true);
}
