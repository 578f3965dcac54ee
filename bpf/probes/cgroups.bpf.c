/* The limits of a task's memory cgroup and its ancestors, v1 or v2. */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/growth.h"

/* A charge of up to eight pages can fail, after other CPUs have returned their batches. */
#define FULL_CGROUP_SLACK_PAGES 512

/* "max" is the largest count of pages that fits in a signed count of bytes. */
#define NO_LIMIT_PAGES ((~0ULL >> 1) / PAGE_BYTES)

/* The loader hears of each such step by which a process grows in a cgroup that is filling. */
#define GROWTH_STEP (WHOLE_LEVEL / 50)
#define GROWTH_INTERVAL (100 * MS)
#define GROWTH_BURST 64

/* The kernel begins to put a task to sleep at about this much over memory.high. */
#define OVER_HIGH_PERCENT 101

/* A struct mem_cgroup, or 0. */
__noinline __u64 nearest_full_cgroup(__u64 task)
{
	struct cgroup_subsys_state *css = memory_css((void *)task);

	for (int i = 0; i < MAX_CGROUP_DEPTH && css; i++) {
		struct mem_cgroup *memcg = (void *)css;

		if ((__u64)BPF_CORE_READ(memcg, memory.usage.counter) + FULL_CGROUP_SLACK_PAGES >=
		    BPF_CORE_READ(memcg, memory.max))
			return (__u64)memcg;
		css = BPF_CORE_READ(css, parent);
	}
	return 0;
}

/* The struct mem_cgroup whose memory.high it has reached, or 0. Its lowest bit says that it is well past it.
 */
__noinline __u64 exceeded_high(__u64 task)
{
	struct cgroup_subsys_state *css = memory_css((void *)task);

	for (int i = 0; i < MAX_CGROUP_DEPTH && css; i++) {
		struct mem_cgroup *memcg = (void *)css;
		__u64 usage = BPF_CORE_READ(memcg, memory.usage.counter),
		      high = BPF_CORE_READ(memcg, memory.high);

		if (high < NO_LIMIT_PAGES && usage >= high && BPF_CORE_READ(css, parent))
			return (__u64)memcg + (usage * 100 > high * OVER_HIGH_PERCENT);
		css = BPF_CORE_READ(css, parent);
	}
	return 0;
}

/* The first from that one upward that has a limit, or 0. */
__noinline __u64 limited_cgroup_from(__u64 memcg)
{
	struct mem_cgroup *at = (void *)memcg;

	for (int i = 0; i < MAX_CGROUP_DEPTH && at; i++) {
		if (BPF_CORE_READ(at, memory.max) < NO_LIMIT_PAGES)
			return (__u64)at;
		at = (void *)BPF_CORE_READ(at, css.parent);
	}
	return 0;
}

/* A struct mem_cgroup, or 0. */
__noinline __u64 tightest_cgroup(__u64 task)
{
	struct mem_cgroup *at = (void *)memory_css((void *)task), *tightest = NULL;
	__u64 least = NO_LIMIT_PAGES;

	for (int i = 0; i < LIMITED_ANCESTORS && (at = (void *)limited_cgroup_from((__u64)at)); i++) {
		if (BPF_CORE_READ(at, memory.max) < least) {
			least = BPF_CORE_READ(at, memory.max);
			tightest = at;
		}
		at = (void *)BPF_CORE_READ(at, css.parent);
	}
	return (__u64)tightest;
}

/* In bytes, or 0. */
__noinline __u64 tightest_cgroup_limit(__u64 task)
{
	struct mem_cgroup *tightest = (void *)tightest_cgroup(task);

	return BPF_CORE_READ(tightest, memory.max) * PAGE_BYTES;
}

/* With page cache, which only the loader can tell from the rest. */
static __always_inline __u32 usage_level(struct mem_cgroup *memcg)
{
	return level_from(BPF_CORE_READ(memcg, memory.usage.counter), BPF_CORE_READ(memcg, memory.max));
}

static __always_inline __u64 charged_pages(struct mm_struct *mm)
{
	return (own_bytes(mm) + page_table_bytes(mm)) / PAGE_BYTES;
}

static __always_inline __u32 share_of(struct mem_cgroup *memcg, struct mm_struct *mm)
{
	return level_from(charged_pages(mm), BPF_CORE_READ(memcg, memory.max));
}

/* Under the nearest memory.high. */
__noinline __u32 high_level_of(__u64 task)
{
	struct mem_cgroup *at = (void *)memory_css((void *)task);

	for (int i = 0; i < MAX_CGROUP_DEPTH && at && BPF_CORE_READ(at, memory.high) >= NO_LIMIT_PAGES; i++)
		at = (void *)BPF_CORE_READ(at, css.parent);

	__u64 high = BPF_CORE_READ(at, memory.high);

	return level_of(level_from(charged_pages(BPF_CORE_READ((struct task_struct *)task, mm)), high),
			level_from(BPF_CORE_READ(at, memory.usage.counter), high));
}

__noinline __u32 cgroup_level_of(__u64 task)
{
	struct mem_cgroup *memcg = (void *)tightest_cgroup(task);
	__u32 under_high = high_level_of(task);
	__u32 under_max = memcg ? level_of(share_of(memcg, BPF_CORE_READ((struct task_struct *)task, mm)),
					   usage_level(memcg))
				: 0;

	return under_max > under_high ? under_max : under_high;
}

__noinline int send_cgroup_growth(__u64 memcg)
{
	struct mm_struct *mm = (void *)current_mm();

	announce((__u64)current_task(), ARRIVAL_UPDATE);

	struct wire_cgroup *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	/* No loss: the next sweep reads the same. */
	if (!record)
		return 0;
	fill_header(&record->header, WIRE_CGROUP, NULL);
	record->own = own_bytes(mm);
	record->own_anon = resident_bytes(mm, MM_ANONPAGES);
	read_cgroup((void *)memcg, record);
	ring_send_now(record);
	return 0;
}

/* For some of the running process's page faults. */
__noinline int check_cgroups(void)
{
	struct process *process = find_process(current_host_pid());
	__u64 task = (__u64)current_task();
	struct mem_cgroup *memcg = (void *)tightest_cgroup(task);

	if (!process || !memcg)
		return 0;

	__u32 share = share_of(memcg, (void *)current_mm()), usage = usage_level(memcg);
	__u32 step = share / GROWTH_STEP, last_step = process->cgroup_step;

	process->cgroup_step = step;
	if (step <= last_step)
		return 0;
	consider_full_detail(task, level_of(share, usage));
	if (usage >= warn_level_of(config.warn_percent) / 4 * 3 &&
	    spend(&process->cgroup_budget, bpf_ktime_get_ns(), GROWTH_INTERVAL, GROWTH_BURST))
		send_cgroup_growth((__u64)memcg);
	return 0;
}
