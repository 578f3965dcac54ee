#include "user/diagnose/near_limit.h"

void diagnose_near_limit(const struct wire_near_limit *crossing, struct finding *finding)
{
	const struct wire_usage *usage = &crossing->usage;
	const struct {
		enum cause cause;
		uint64_t used;
		uint64_t limit;
	} limits[LIMIT_COUNT] = {
		[LIMIT_ADDRESS_SPACE] = {CAUSE_ADDRESS_SPACE, usage->virtual, usage->address_space},
		[LIMIT_MAP_COUNT] = {CAUSE_MAP_COUNT, usage->mappings, usage->max_mappings},
		[LIMIT_RLIMIT_AS] = {CAUSE_RLIMIT_AS, usage->virtual, usage->rlimit_as},
		[LIMIT_RLIMIT_DATA] = {CAUSE_RLIMIT_DATA, usage->data, usage->rlimit_data},
	};
	size_t crossed = crossing->limit % LIMIT_COUNT;

	finding->kind = KIND_NEAR_LIMIT;
	finding->cause = limits[crossed].cause;
	finding->severity = SEVERITY_WARNING;
	finding->certain = true;
	finding->limit = (struct limit_evidence){
		.usage = *usage,
		.has_amounts = true,
		.used = limits[crossed].used,
		.limit = limits[crossed].limit,
		.window_end = usage->address_space,
	};
}
