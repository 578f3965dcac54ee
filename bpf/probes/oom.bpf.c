/*
 * OOM kills. All three hooks run in the task that asked for memory, which need not be the victim.
 *
 * The victim is taken from the SIGKILL that comes just before mark_victim. That works on 5.10,
 * where mark_victim has only a pid, and leaves out tasks that are marked because they were dying
 * anyway. Which limit was hit is known only to out_of_memory(); without a kprobe there it is
 * inferred from the counters of the victim's cgroups.
 */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"
#include "bpf/probes/errands.h"
#include "bpf/probes/growth.h"

struct kill {
	__u64 victim;
	__u64 time_ns;
	__u64 sender;
};

/* The killer holds the victim's spinlock from the signal to the mark, so it stays on one CPU. */
DEFINE_MAP(last_kill, PERCPU_ARRAY, __u32, struct kill, 1);

/* oom_lock lets one task at a time into out_of_memory(). */
static __u64 running_control;
static __u64 running_killer;

static __always_inline struct kill *this_cpus_kill(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&last_kill, &zero);
}

SEC("kprobe/out_of_memory")
int BPF_KPROBE(on_out_of_memory, struct oom_control *control)
{
	running_control = (__u64)control;
	running_killer = bpf_get_current_pid_tgid();
	return 0;
}

__noinline int after_kernel_kill(__u64 target)
{
	struct kill *kill = this_cpus_kill();

	if (!kill)
		return 0;
	/* Asked now, because the victim can be gone from `processes` by the mark. */
	bool traced =
		find_process(BPF_CORE_READ((struct task_struct *)target, tgid)) || in_traced_cgroup(target);

	kill->victim = traced ? target : 0;
	kill->sender = bpf_get_current_pid_tgid();
	kill->time_ns = bpf_ktime_get_ns();
	return 0;
}

__noinline int dies_with_group(__u64 victim, __u64 limiting)
{
	struct cgroup_subsys_state *css = memory_css((void *)victim);

	for (int i = 0; i < MAX_CGROUP_DEPTH && css; i++) {
		if (BPF_CORE_READ((struct mem_cgroup *)css, oom_group))
			return true;
		css = (__u64)css == limiting ? NULL : BPF_CORE_READ(css, parent);
	}
	return false;
}

static __always_inline void read_limit(struct wire_oom_kill *record, struct task_struct *victim)
{
	struct oom_control *control = (void *)running_control;
	struct mem_cgroup *memcg;

	record->inferred = running_killer != bpf_get_current_pid_tgid();
	if (record->inferred) {
		memcg = (void *)nearest_full_cgroup((__u64)victim);
		record->constraint = memcg ? OOM_CGROUP : OOM_GLOBAL;
		record->limit = 0;
	} else {
		memcg = BPF_CORE_READ(control, memcg);
		record->constraint = BPF_CORE_READ(control, constraint);
		record->limit = BPF_CORE_READ(control, totalpages) * PAGE_BYTES;
	}
	if (memcg)
		record->limit = BPF_CORE_READ(memcg, memory.max) * PAGE_BYTES;
	record->whole_group = dies_with_group((__u64)victim, (__u64)memcg);
	record->bystander = record->whole_group && !record->inferred &&
			    BPF_CORE_READ(control, chosen, tgid) != BPF_CORE_READ(victim, tgid);
	read_cgroup_path(BPF_CORE_READ(memcg, css.cgroup), &record->limit_cgroup);
}

SEC("raw_tp/mark_victim")
int on_mark_victim(void *context)
{
	struct kill *kill = this_cpus_kill();

	if (!kill || !kill->victim || kill->sender != bpf_get_current_pid_tgid() ||
	    bpf_ktime_get_ns() - kill->time_ns > 1000 * MS)
		return 0;

	__u64 victim = kill->victim;

	kill->victim = 0;
	return hand_over(context, ERRAND_VICTIM, victim, 0, 0);
}

__noinline int after_victim(__u64 victim_address)
{
	struct task_struct *victim = (void *)victim_address;
	struct mm_struct *mm = BPF_CORE_READ(victim, mm);

	announce((__u64)victim, ARRIVAL_UPDATE);

	struct pt_regs *regs = user_regs(current_task());
	bool own_doing = BPF_CORE_READ(victim, tgid) == (int)current_host_pid();
	__u64 ticket = own_doing ? send_stack((__u64)regs) : 0;
	__u64 huge_pages = own_doing ? look_into_huge_pages() : 0;
	struct wire_oom_kill *record = ring_reserve(sizeof(*record), URGENCY_DEATH);

	if (!record)
		return count_loss(NULL);
	fill_header(&record->header, WIRE_OOM_KILL, NULL);
	record->header.host_pid = BPF_CORE_READ(victim, tgid);
	fill_origin(&record->origin, regs, 0, ticket);
	read_task(victim, &record->victim);
	read_task(current_task(), &record->trigger);
	record->anon = resident_bytes(mm, MM_ANONPAGES);
	record->file = resident_bytes(mm, MM_FILEPAGES);
	record->shmem = resident_bytes(mm, MM_SHMEMPAGES);
	record->page_tables = page_table_bytes(mm);
	record->huge_looked = huge_pages;
	record->huge_sparse = huge_pages >> 32;
	read_limit(record, victim);
	ring_send_now(record);
	return 0;
}
