/*
 * Samples the page faults that make anonymous or shared memory resident, at full detail.
 *
 * An OOM kill is about who touched memory, not who reserved it. Each sample stands for the pages
 * between samples, and the larger the process the sparser they are, so their number stays small.
 */
#include "bpf/ring.h"

#define LEAST_PERIOD 32
#define SAMPLES_PER_DOUBLING 2048

/* Page cache can be reclaimed, and a read of fresh anonymous memory maps the shared zero page. */
static __always_inline bool takes_memory(struct vm_area_struct *vma, __u64 error_code)
{
	struct file *file = BPF_CORE_READ(vma, vm_file);

	if (BPF_CORE_READ(vma, vm_flags) & VM_SHARED)
		return !(error_code & PAGE_FAULT_PRESENT) &&
		       BPF_CORE_READ(file, f_inode, i_sb, s_magic) == TMPFS_MAGIC;
	return error_code & PAGE_FAULT_WRITE;
}

SEC("raw_tp/page_fault_user")
int BPF_PROG(on_page_fault, __u64 address, struct pt_regs *regs, __u64 error_code)
{
	if (bpf_get_prandom_u32() % LEAST_PERIOD)
		return 0;

	struct process *process = find_process(current_host_pid());

	if (!process || !process->full_detail)
		return 0;

	struct task_struct *task = current_task();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 pages = (resident_bytes(mm, MM_ANONPAGES) + resident_bytes(mm, MM_SHMEMPAGES)) / WIRE_PAGE;
	__u64 thinning = pages / (LEAST_PERIOD * SAMPLES_PER_DOUBLING) + 1;

	if (bpf_get_prandom_u32() % thinning)
		return 0;

	struct vm_area_struct *vma = (void *)find_area((__u64)mm, address);

	if (!vma || BPF_CORE_READ(vma, vm_start) > address || !(BPF_CORE_READ(vma, vm_flags) & VM_WRITE) ||
	    !takes_memory(vma, error_code))
		return 0;

	__u64 site = call_site((__u64)regs);
	__u64 ticket = sample_stack((__u64)regs, site);
	struct wire_touch *record = ring_reserve(sizeof(*record), URGENCY_ROUTINE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_TOUCH, process);
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	record->bytes = LEAST_PERIOD * thinning * WIRE_PAGE;
	ring_send_batched(record, sizeof(*record));
	return 0;
}
