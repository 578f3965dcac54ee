/*
 * Samples the page faults that make anonymous or shared memory resident. At full detail a sample says who
 * touched the memory, and with --detail auto it is also when a process is seen to grow in its cgroup.
 *
 * An OOM kill is about who touched memory, not who reserved it. Each sample stands for the pages
 * between samples, and the larger the process the sparser they are, so their number stays small.
 * A fault does not yet know that it will get a huge page, worth 512 others. That shows a moment
 * later, as a jump in the resident counter, and each such jump is sent.
 *
 * Since 6.2 the counter's hook runs for every page, and would double what a fault costs. So there the jump is
 * looked for at the thread's next fault, and the loader attaches that hook only while a process at full
 * detail is getting huge pages. It has the stack of the very fault, which the next may not share.
 */
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/errands.h"
#include "bpf/probes/growth.h"

#define LEAST_PERIOD 32
#define SAMPLES_PER_DOUBLING 2048

/* Reading a mapped file from end to end takes a page table in every 32 faults. */
#define FAULTS_PER_SPARSE_TABLE 4

/* Beside a fault's error code. */
#define NEWS_SAMPLED (1ULL << 32)
#define NEWS_COUNTER_MOVED (1ULL << 33)

/* All that most faults read and write. */
struct fault {
	__u64 address;
	__u64 task;
	__u64 resident; /* a hash of the task and its counters, as they were last seen on this CPU */
	__u64 minor_faults; /* the task's, which count the pages that a call populates too */
	__u32 until_sample;
	__u32 since_jump;
};

DEFINE_MAP(last_fault, PERCPU_ARRAY, __u32, struct fault, 1);

__u64 huge_page_ns; /* when a process at full detail last got one; the loader reads it */

static __always_inline struct fault *this_cpus_fault(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&last_fault, &zero);
}

/* `is_here` says that the thread's stack is still that of the touch. */
__noinline int send_touch(__u64 address, __u64 bytes, __u32 kind, __u32 is_here)
{
	struct process *process = find_process(current_host_pid());
	struct pt_regs *regs = user_regs(current_task());
	__u64 site = is_here ? call_site((__u64)regs) : current_host_pid();
	__u64 ticket = is_here ? sample_stack((__u64)regs, site) : 0;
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
	if (kind == TOUCH_HUGE && bpf_ktime_get_ns() > huge_page_ns + HUGE_PAGES_LINGER_NS / 2)
		ring_send_now(record);
	else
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

static __always_inline int sample_fault(__u64 address, __u64 error_code)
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
				  error_code & PAGE_FAULT_PRESENT ? TOUCH_REWRITE : TOUCH_FRESH, true);
	return tables >= bytes / FAULTS_PER_SPARSE_TABLE
		       ? send_touch(address, tables, TOUCH_PAGE_TABLES, true)
		       : 0;
}

/* Brings the process's note of that counter up to date, and returns the huge pages that it rose by. */
__noinline __u64 weigh_change(__u64 mm, int member, __u64 most_pages)
{
	struct process *process = find_process(current_host_pid());
	struct fault *fault = this_cpus_fault();

	if (!process || !fault || mm != current_mm())
		return 0;

	__u64 *before = member == MM_ANONPAGES ? &process->resident_pages[0] : &process->resident_pages[1];
	__u64 pages = resident_bytes((void *)mm, member) / PAGE_BYTES;
	__u64 jump = pages > *before ? pages - *before : 0, faults = fault->since_jump;

	*before = pages;
	if (!jump)
		return 0;
	fault->since_jump = 0;
	return jump > most_pages
		       ? 0
		       : huge_pages_in_jump(jump, has_per_cpu_rss() ? config.counter_batch : 0, faults);
}

/* `address` is 0 if the fault that got them is unknown. */
static __always_inline int on_huge_pages(__u64 count, __u64 address, bool is_here)
{
	if (address)
		note_huge_page(address);
	check_cgroups();

	struct process *process = find_process(current_host_pid());

	if (!process || !process->full_detail)
		return check_ceilings();
	if (address)
		send_touch(address, count * HUGE_PAGE_PAGES * PAGE_BYTES, TOUCH_HUGE, is_here);
	huge_page_ns = bpf_ktime_get_ns();
	return 0;
}

__noinline int after_resident_change(__u64 mm, int member, __u64 address)
{
	__u64 count = weigh_change(mm, member, ~0ULL);
	struct fault *fault = this_cpus_fault();

	if (!count || !address || !fault)
		return 0;
	fault->task = 0;
	return on_huge_pages(count, address, true);
}

/* `earlier` is the address of the thread's last fault, if it has had no memory by any other way since. */
__noinline int after_fault(__u64 address, __u64 news, __u64 earlier)
{
	if (news & NEWS_COUNTER_MOVED) {
		__u64 most = HUGE_PAGE_PAGES + 2 * config.counter_batch;
		__u64 count = weigh_change(current_mm(), MM_ANONPAGES, most) +
			      weigh_change(current_mm(), MM_SHMEMPAGES, most);
		/* A huge page has no second fault, and one that fills a buffer goes on to the next. */
		__u64 distance = address / HUGE_PAGE_BYTES - earlier / HUGE_PAGE_BYTES;

		if (count)
			on_huge_pages(count, distance ? earlier : 0, distance == 1);
	}
	return news & NEWS_SAMPLED ? sample_fault(address, (__u32)news) : 0;
}

/* Since 6.2 the shared part of the counter moves only once a batch. */
static __always_inline bool has_moved(struct fault *fault)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;
	__u64 state = mix(mix((__u64)current_task(), mm->rss_stat[MM_ANONPAGES].count),
			  mm->rss_stat[MM_SHMEMPAGES].count);

	if (fault->resident == state)
		return false;
	fault->resident = state;
	return true;
}

/* Returns NEWS_SAMPLED, or 0. */
static __always_inline __u64 note_fault(struct fault *fault, __u64 address)
{
	fault->address = address;
	fault->task = (__u64)current_task();
	fault->since_jump++;
	if (fault->until_sample--)
		return 0;
	/* At random, or a program's own rhythm could fall in with it. */
	fault->until_sample = bpf_get_prandom_u32() % (2 * LEAST_PERIOD - 1);
	return NEWS_SAMPLED;
}

#ifdef __TARGET_ARCH_arm64
/* arm64 has no tracepoint for a page fault, only perf's software event. The probes' own reads raise none. */
SEC("perf_event")
int on_page_fault(struct bpf_perf_event_data *event)
{
	struct fault *fault = this_cpus_fault();

	if (fault && (__s64)event->addr > 0 && note_fault(fault, event->addr))
		after_fault(event->addr,
			    NEWS_SAMPLED |
				    ((__s64)event->regs.pc < 0 ? PAGE_FAULT_WRITE
							       : error_code_of_instruction(event->regs.pc)),
			    0);
	return 0;
}
#else
/* Leaves out the news that after_fault() would do nothing about. Only for a kernel with per-CPU counters. */
static __always_inline __u64 sift(struct process *process, __u64 news)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	__s64 anonymous = mm->rss_stat[MM_ANONPAGES].count, shared = mm->rss_stat[MM_SHMEMPAGES].count;

	if (news & NEWS_COUNTER_MOVED &&
	    anonymous < (__s64)(process->resident_pages[0] + HUGE_PAGE_PAGES / 2) &&
	    shared < (__s64)(process->resident_pages[1] + HUGE_PAGE_PAGES / 2)) {
		process->resident_pages[0] = anonymous > 0 ? anonymous : 0;
		process->resident_pages[1] = shared > 0 ? shared : 0;
		news &= ~NEWS_COUNTER_MOVED;
	}
	if (process->full_detail || !(news & NEWS_SAMPLED))
		return news;

	/* The limits are looked at in steps of a MiB, or of a fiftieth of a cgroup's. */
	__s64 bytes = (anonymous + shared) * PAGE_BYTES + mm->pgtables_bytes.counter;
	__s64 change = bytes - process->sampled_bytes,
	      least = process->cgroup_step ? (__u64)bytes / 128 : 1 << 20;

	if (change < least && change > -least)
		return news & ~NEWS_SAMPLED;
	process->sampled_bytes = bytes;
	return news;
}

/* Also for page_fault_kernel, as when read() fills a fresh buffer. Its reads include the probes' own. */
SEC("raw_tp")
int BPF_PROG(on_page_fault, __u64 address, void *regs, __u64 error_code)
{
	struct fault *fault = this_cpus_fault();
	__u64 news = 0, earlier = 0;

	if (!fault || (__s64)address <= 0 || !(error_code & (PAGE_FAULT_USER | PAGE_FAULT_WRITE)))
		return 0;
	if (has_per_cpu_rss()) {
		__u64 minor_faults = bpf_get_current_task_btf()->min_flt;

		news = has_moved(fault) ? NEWS_COUNTER_MOVED : 0;
		if (fault->task == (__u64)current_task() && minor_faults == fault->minor_faults + 1)
			earlier = fault->address;
		fault->minor_faults = minor_faults;
	}
	news |= note_fault(fault, address);

	struct process *process = news ? find_process(current_host_pid()) : NULL;

	if (process && has_per_cpu_rss())
		news = sift(process, news);
	return process && news ? hand_over(ctx, ERRAND_FAULT, address, news | (__u32)error_code, earlier) : 0;
}
#endif

SEC("raw_tp/rss_stat")
int BPF_PROG(on_resident_change, __u64 mm, int member)
{
	struct fault *fault = this_cpus_fault();

	if (!fault || (member != MM_ANONPAGES && member != MM_SHMEMPAGES) ||
	    (has_per_cpu_rss() && !has_moved(fault)) || !find_process(current_host_pid()))
		return 0;
	return hand_over(ctx, ERRAND_RESIDENT_CHANGE, mm, member,
			 fault->task == (__u64)current_task() ? fault->address : 0);
}
