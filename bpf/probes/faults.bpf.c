/*
 * Samples the page faults that make anonymous or shared memory resident. At full detail a sample says who
 * touched the memory, and with --detail auto it is also when a process is seen to grow in its cgroup.
 *
 * An OOM kill is about who touched memory, not who reserved it. Each sample stands for the pages
 * between samples, and the larger the process the sparser they are, so their number stays small.
 * A fault does not yet know that it will get a huge page, worth 512 others. That shows a moment
 * later, as a jump in the resident counter, and each such jump is sent.
 */
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/growth.h"

#define LEAST_PERIOD 32
#define SAMPLES_PER_DOUBLING 2048

/* Reading a mapped file from end to end takes a page table in every 32 faults. */
#define FAULTS_PER_SPARSE_TABLE 4

/* All that most faults read and write. */
struct fault {
	__u64 address;
	__u64 task;
	__u64 resident; /* a hash of the task and its counters, as rss_stat last had them on this CPU */
	__u32 until_sample;
	__u32 since_jump;
};

DEFINE_MAP(last_fault, PERCPU_ARRAY, __u32, struct fault, 1);

static __always_inline struct fault *this_cpus_fault(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&last_fault, &zero);
}

__noinline int send_touch(__u64 address, __u64 bytes, __u32 kind)
{
	struct process *process = find_process(current_host_pid());
	struct pt_regs *regs = user_regs(current_task());
	__u64 site = call_site((__u64)regs);
	__u64 ticket = sample_stack((__u64)regs, site);
	struct wire_touch *record = ring_reserve(sizeof(*record), ticket ? URGENCY_RARE : URGENCY_ROUTINE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_TOUCH, process);
	fill_origin(&record->origin, regs, site, ticket);
	record->address = address;
	record->bytes = bytes;
	record->kind = kind;
	record->runs_go = process && process->runs_go;
	record->resident = total_resident_bytes((void *)current_mm());
	record->own = own_bytes((void *)current_mm());
	ring_send_batched(record, sizeof(*record));
	return 0;
}

/* Page cache can be reclaimed, and a read of fresh anonymous memory maps the shared zero page. */
static __always_inline bool takes_memory(struct vm_area_struct *vma, __u64 error_code)
{
	struct file *file = BPF_CORE_READ(vma, vm_file);
	__u64 flags = BPF_CORE_READ(vma, vm_flags);

	if (flags & VM_SHARED)
		return !(error_code & PAGE_FAULT_PRESENT) &&
		       BPF_CORE_READ(file, f_inode, i_sb, s_magic) == TMPFS_MAGIC;
	return flags & VM_WRITE && error_code & PAGE_FAULT_WRITE;
}

__noinline int sample_fault(__u64 address, __u64 error_code)
{
	struct process *process = find_process(current_host_pid());

	if (!process)
		return 0;
	check_cgroups();
	if (!process->full_detail)
		return config.detail == DETAIL_AUTO ? check_ceilings() : 0;

	struct mm_struct *mm = (void *)current_mm();
	__u64 pages = own_bytes(mm) / PAGE_BYTES;
	__u64 thinning = pages / (LEAST_PERIOD * SAMPLES_PER_DOUBLING) + 1;

	if (bpf_get_prandom_u32() % thinning)
		return 0;

	struct vm_area_struct *vma = (void *)find_area((__u64)mm, address);

	if (!vma || BPF_CORE_READ(vma, vm_start) > address)
		return 0;

	__u64 bytes = LEAST_PERIOD * thinning * PAGE_BYTES, tables = new_page_tables();

	if (takes_memory(vma, error_code))
		return send_touch(address, bytes,
				  error_code & PAGE_FAULT_PRESENT ? TOUCH_REWRITE : TOUCH_FRESH);
	return tables >= bytes / FAULTS_PER_SPARSE_TABLE ? send_touch(address, tables, TOUCH_PAGE_TABLES) : 0;
}

static __always_inline int on_fault(__u64 address, __u64 error_code)
{
	struct fault *fault = this_cpus_fault();

	if (!fault)
		return 0;
	fault->address = address;
	fault->task = (__u64)current_task();
	fault->since_jump++;
	if (fault->until_sample--)
		return 0;
	/* At random, or a program's own rhythm could fall in with it. */
	fault->until_sample = bpf_get_prandom_u32() % (2 * LEAST_PERIOD - 1);
	return sample_fault(address, error_code);
}

#ifdef __TARGET_ARCH_arm64
/* arm64 has no tracepoint for a page fault, only perf's software event. The probes' own reads raise none. */
SEC("perf_event")
int on_page_fault(struct bpf_perf_event_data *event)
{
	if ((__s64)event->addr > 0)
		on_fault(event->addr, (__s64)event->regs.pc < 0 ? PAGE_FAULT_WRITE
								: error_code_of_instruction(event->regs.pc));
	return 0;
}
#else
/* Also for page_fault_kernel, as when read() fills a fresh buffer. Its reads include the probes' own. */
SEC("raw_tp")
int BPF_PROG(on_page_fault, __u64 address, void *regs, __u64 error_code)
{
	if ((__s64)address <= 0 || !(error_code & (PAGE_FAULT_USER | PAGE_FAULT_WRITE)))
		return 0;
	return on_fault(address, error_code);
}
#endif

__noinline int weigh_change(__u64 mm, int member)
{
	struct process *process = find_process(current_host_pid());

	if (!process || mm != current_mm())
		return 0;

	__u64 *before = member == MM_ANONPAGES ? &process->resident_pages[0] : &process->resident_pages[1];
	__u64 pages = resident_bytes((void *)mm, member) / PAGE_BYTES;
	__u64 jump = pages > *before ? pages - *before : 0;
	struct fault *fault = this_cpus_fault();

	*before = pages;
	if (!jump || !fault)
		return 0;

	__u64 huge_pages =
		huge_pages_in_jump(jump, has_per_cpu_rss() ? config.counter_batch : 0, fault->since_jump);

	fault->since_jump = 0;
	if (!huge_pages || fault->task != (__u64)current_task())
		return 0;
	fault->task = 0;
	note_huge_page(fault->address);
	check_cgroups();
	if (!process->full_detail)
		return check_ceilings();
	return send_touch(fault->address, huge_pages * HUGE_PAGE_PAGES * PAGE_BYTES, TOUCH_HUGE);
}

/* Since 6.2 the hook runs for each page, but the shared part of the counter moves only once a batch. */
static __always_inline bool has_moved(struct mm_struct *mm)
{
	struct fault *fault = has_per_cpu_rss() ? this_cpus_fault() : NULL;

	if (!fault)
		return true;

	__u64 state = mix(mix((__u64)current_task(), mm->rss_stat[MM_ANONPAGES].count),
			  mm->rss_stat[MM_SHMEMPAGES].count);

	if (fault->resident == state)
		return false;
	fault->resident = state;
	return true;
}

SEC("tp_btf/rss_stat")
int BPF_PROG(on_resident_change, struct mm_struct *mm, int member)
{
	if ((member != MM_ANONPAGES && member != MM_SHMEMPAGES) || !has_moved(mm))
		return 0;
	return weigh_change(read_word((__u64)ctx), member);
}
