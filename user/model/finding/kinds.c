#include "user/model/finding/kinds.h"

#include "user/base/base.h"

/* The severities that a cause can have under a kind. */
#define AS(kind, severities) ((unsigned long long)(severities) << SEVERITY_COUNT * KIND_##kind)
#define NOTICE (1 << SEVERITY_NOTICE)
#define WARNING (1 << SEVERITY_WARNING)
#define CRITICAL (1 << SEVERITY_CRITICAL)

#define OWN_LIMIT (AS(MAP_FAILED, NOTICE | WARNING) | AS(NEAR_LIMIT, WARNING))
#define BAD_ACCESS (AS(CRASH, CRITICAL) | AS(GPU_FAULT, CRITICAL))
#define EXHAUSTED (CAUSE_RAN_OUT | CAUSE_LIMITS_MEASURE)

#define CAUSE_ROW(constant, text, ...) {.name = text, __VA_ARGS__},

const struct cause_traits cause_table[] = {CAUSES(CAUSE_ROW)};

const struct kind_traits kind_table[] = {
	[KIND_MAP_FAILED] = {.name = "map_failed"},
	[KIND_NEAR_LIMIT] = {.name = "near_limit"},
	[KIND_CRASH] = {"crash", .is_death = true},
	[KIND_OOM_KILL] = {"oom_kill", .is_death = true, RESOURCE_RESIDENT, MEASURE_RESIDENT},
	[KIND_KILLED] = {"killed", .is_death = true, RESOURCE_RESIDENT, MEASURE_RESIDENT},
	[KIND_THRASHING] = {"thrashing", .resource = RESOURCE_RESIDENT, MEASURE_RESIDENT},
	[KIND_GPU_FAULT] = {"gpu_fault", .measure = MEASURE_GPU},
	[KIND_GPU_ERROR] = {"gpu_error", .measure = MEASURE_GPU},
	[KIND_RUNTIME_LIMIT] = {"runtime_limit", .measure = MEASURE_RESIDENT},
	[KIND_SUMMARY] = {.resource = RESOURCE_ADDRESSES},
};
_Static_assert(SEVERITY_COUNT *KIND_COUNT <= 64, "a cause's places fit");

const char *kind_name(unsigned kind)
{
	return kind < KIND_COUNT ? kind_table[kind].name : NULL;
}

const char *cause_name(unsigned cause)
{
	return cause < CAUSE_COUNT ? cause_table[cause].name : NULL;
}

const char *severity_name(unsigned severity)
{
	return NAME_AMONG(severity, "notice", "warning", "critical");
}

const char *measure_name(unsigned measure)
{
	return NAME_AMONG(measure, "virtual_bytes", "data_bytes", "locked_bytes", "mappings",
			  "resident_bytes", "cgroup_bytes", "gpu_bytes");
}

bool finding_is_possible(enum kind kind, enum cause cause, enum severity severity)
{
	return cause_table[cause].places >> (SEVERITY_COUNT * kind + severity) & 1;
}
