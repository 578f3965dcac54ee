/* The limits of a task's memory cgroup and its ancestors, v1 or v2. */
#include "bpf/common.h"

/* A charge of up to eight pages can fail, after other CPUs have returned their batches. */
#define FULL_CGROUP_SLACK_PAGES 512

/* "max" is the largest count of pages that fits in a signed count of bytes. */
#define NO_LIMIT_PAGES ((~0ULL >> 1) / WIRE_PAGE)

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

/* In bytes, or 0. */
__noinline __u64 tightest_cgroup_limit(__u64 task)
{
	struct cgroup_subsys_state *css = memory_css((void *)task);
	__u64 tightest = NO_LIMIT_PAGES;

	for (int i = 0; i < MAX_CGROUP_DEPTH && css; i++) {
		__u64 limit = BPF_CORE_READ((struct mem_cgroup *)css, memory.max);

		tightest = limit < tightest ? limit : tightest;
		css = BPF_CORE_READ(css, parent);
	}
	return tightest < NO_LIMIT_PAGES ? tightest * WIRE_PAGE : 0;
}
