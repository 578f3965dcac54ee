#include "user/model/finding/finding.h"

#define ONE(cause) (1ULL << CAUSE_##cause)
#define PER_PROCESS_LIMITS (ONE(ADDRESS_SPACE) | ONE(MAP_COUNT) | ONE(RLIMIT_AS) | ONE(RLIMIT_DATA))
#define EXHAUSTIBLE (PER_PROCESS_LIMITS | ONE(FRAGMENTATION) | ONE(RLIMIT_MEMLOCK) | ONE(OVERCOMMIT))
#define LIMITS (EXHAUSTIBLE | ONE(OVERSIZE) | ONE(HUGETLB) | ONE(HEAP_BLOCKED) | ONE(GPU_MEMORY))
#define GPU_CLASSES (ONE(APPLICATION) | ONE(DRIVER) | ONE(HARDWARE))

static const struct {
	const char *name;
	uint64_t causes[SEVERITY_COUNT];
} kinds[] = {
	[KIND_MAP_FAILED] = {"map_failed", {LIMITS | ONE(UNMAPPED_RANGE) | ONE(UNKNOWN), EXHAUSTIBLE, 0}},
	[KIND_NEAR_LIMIT] = {"near_limit", {0, PER_PROCESS_LIMITS | ONE(CGROUP_MEMORY), 0}},
	[KIND_CRASH] = {"crash",
			{0, 0,
			 ONE(NULL_POINTER) | ONE(MAP_FAILED_USED) | ONE(USE_AFTER_UNMAP) |
				 ONE(STACK_OVERFLOW) | ONE(PROTECTION) | ONE(OUT_OF_BOUNDS) |
				 ONE(WILD_POINTER) | ONE(FILE_TRUNCATED) | ONE(NO_BACKING) | ONE(ABORT) |
				 ONE(GAVE_UP) | ONE(UNKNOWN)}},
	[KIND_OOM_KILL] = {"oom_kill",
			   {0, 0, ONE(CGROUP) | ONE(GLOBAL) | ONE(CPUSET) | ONE(MEMPOLICY) | ONE(UNKNOWN)}},
	[KIND_KILLED] = {"killed", {0, 0, ONE(SIGNAL_SENT)}},
	[KIND_THRASHING] = {"thrashing", {0, ONE(MAJOR_FAULTS), 0}},
	[KIND_GPU_FAULT] = {"gpu_fault",
			    {0, 0,
			     ONE(NULL_POINTER) | ONE(USE_AFTER_UNMAP) | ONE(OUT_OF_BOUNDS) | ONE(PROTECTION) |
				     ONE(WILD_POINTER) | ONE(UNKNOWN)}},
	[KIND_GPU_ERROR] = {"gpu_error",
			    {ONE(FOLLOW_ON) | ONE(HARDWARE), GPU_CLASSES | ONE(FOLLOW_ON) | ONE(UNKNOWN),
			     GPU_CLASSES}},
};
_Static_assert(ARRAY_SIZE(kinds) == KIND_COUNT, "every kind is described");

struct sites sites_copy(const struct sites *sites)
{
	struct sites copy = *sites;

	copy.site = must_calloc(sites->count, sizeof(*copy.site));
	copy.keys = NULL;
	for (size_t i = 0; i < sites->count; i++) {
		copy.site[i] = sites->site[i];
		copy.site[i].members = 0;
		stack_ref(copy.site[i].stack);
	}
	return copy;
}

void sites_release(struct sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		stack_unref(sites->site[i].stack);
	free(sites->site);
	free(sites->keys);
	*sites = (struct sites){0};
}

void finding_release(struct finding *finding)
{
	sites_release(&finding->sites);
	stack_unref(finding->stack);
	finding->stack = NULL;
	origin_replace(&finding->mapped, NULL);
	origin_replace(&finding->freed, NULL);
	origin_replace(&finding->remapped, NULL);
	origin_replace(&finding->protected_by, NULL);
}

const char *kind_name(enum kind kind)
{
	return kinds[kind].name;
}

const char *cause_name(enum cause cause)
{
	static const char *const names[] = {
		[CAUSE_UNKNOWN] = "unknown",
		[CAUSE_ADDRESS_SPACE] = "address_space",
		[CAUSE_FRAGMENTATION] = "fragmentation",
		[CAUSE_OVERSIZE] = "oversize",
		[CAUSE_MAP_COUNT] = "map_count",
		[CAUSE_RLIMIT_AS] = "rlimit_as",
		[CAUSE_RLIMIT_DATA] = "rlimit_data",
		[CAUSE_RLIMIT_MEMLOCK] = "rlimit_memlock",
		[CAUSE_OVERCOMMIT] = "overcommit",
		[CAUSE_HUGETLB] = "hugetlb",
		[CAUSE_UNMAPPED_RANGE] = "unmapped_range",
		[CAUSE_HEAP_BLOCKED] = "heap_blocked",
		[CAUSE_GPU_MEMORY] = "gpu_memory",
		[CAUSE_CGROUP_MEMORY] = "cgroup_memory",
		[CAUSE_NULL_POINTER] = "null_pointer",
		[CAUSE_MAP_FAILED_USED] = "map_failed_used",
		[CAUSE_USE_AFTER_UNMAP] = "use_after_unmap",
		[CAUSE_STACK_OVERFLOW] = "stack_overflow",
		[CAUSE_PROTECTION] = "protection",
		[CAUSE_OUT_OF_BOUNDS] = "out_of_bounds",
		[CAUSE_WILD_POINTER] = "wild_pointer",
		[CAUSE_FILE_TRUNCATED] = "file_truncated",
		[CAUSE_NO_BACKING] = "no_backing",
		[CAUSE_ABORT] = "abort",
		[CAUSE_GAVE_UP] = "gave_up",
		[CAUSE_CGROUP] = "cgroup",
		[CAUSE_GLOBAL] = "global",
		[CAUSE_CPUSET] = "cpuset",
		[CAUSE_MEMPOLICY] = "mempolicy",
		[CAUSE_SIGNAL_SENT] = "signal_sent",
		[CAUSE_MAJOR_FAULTS] = "major_faults",
		[CAUSE_APPLICATION] = "application",
		[CAUSE_DRIVER] = "driver",
		[CAUSE_HARDWARE] = "hardware",
		[CAUSE_FOLLOW_ON] = "follow_on",
	};
	_Static_assert(ARRAY_SIZE(names) == CAUSE_COUNT, "every cause has a name");

	return names[cause];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = {"notice", "warning", "critical"};
	_Static_assert(ARRAY_SIZE(names) == SEVERITY_COUNT, "every severity has a name");

	return names[severity];
}

const char *access_name(enum access access)
{
	static const char *const names[] = {"", "read", "write", "execute"};

	return names[access];
}

bool finding_is_quiet(const struct finding *finding)
{
	return finding->severity == SEVERITY_NOTICE && !finding_is_from_log(finding) &&
	       !(finding->kind == KIND_GPU_ERROR && gpu_asks_for_recovery(&finding->gpu.event));
}

bool finding_is_possible(enum kind kind, enum cause cause, enum severity severity)
{
	return kinds[kind].causes[severity] >> cause & 1;
}

bool cause_is_limit(enum cause cause)
{
	return LIMITS >> cause & 1;
}
