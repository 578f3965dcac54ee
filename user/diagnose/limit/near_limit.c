#include "user/diagnose/limit/limit.h"

struct limit_reading limit_reading_of(const struct usage *usage, enum own_limit limit)
{
	const struct limit_reading readings[LIMIT_COUNT] = {
		[LIMIT_ADDRESS_SPACE] = {CAUSE_ADDRESS_SPACE, .used = usage->virtual,
					 .limit = usage->address_space},
		[LIMIT_MAP_COUNT] = {CAUSE_MAP_COUNT, .used = usage->mappings, .limit = usage->max_mappings},
		[LIMIT_RLIMIT_AS] = {CAUSE_RLIMIT_AS, .used = usage->virtual, .limit = usage->rlimit_as},
		[LIMIT_RLIMIT_DATA] = {CAUSE_RLIMIT_DATA, .used = usage->data, .limit = usage->rlimit_data},
	};
	struct limit_reading reading = readings[limit % LIMIT_COUNT];
	uint64_t unit = limit == LIMIT_MAP_COUNT ? 1 : PAGE_BYTES;

	reading.level = level_from(reading.used / unit, reading.limit / unit);
	return reading;
}

static void foresee(uint32_t level, uint64_t grown, uint64_t grown_ns, struct finding *finding)
{
	finding->kind = KIND_NEAR_LIMIT;
	finding->severity = SEVERITY_WARNING;
	finding->certain = true;
	finding->limit.has_amounts = true;
	finding->limit.has_time_left = grown;
	if (grown)
		finding->limit.time_left_ns =
			(unsigned __int128)subtract_capped(WHOLE_LEVEL, level) * grown_ns / grown;
}

void diagnose_near_limit(const struct near_limit_event *crossing, struct finding *finding)
{
	struct limit_reading reading = limit_reading_of(&crossing->usage, crossing->limit);

	finding->cause = reading.cause;
	finding->limit = (struct limit_evidence){
		.usage = crossing->usage,
		.used = reading.used,
		.limit = reading.limit,
		.window_end = crossing->usage.address_space,
	};
	foresee(reading.level, crossing->grown, crossing->grown_ns, finding);
}

void diagnose_cgroup_near_limit(const struct cgroup_watch *watch, const struct cgroup_pressure *pressure,
				uint64_t own, struct finding *finding)
{
	const struct sample *mark = cgroup_watch_mark(watch);

	finding->cause = CAUSE_CGROUP_MEMORY;
	finding->limit = (struct limit_evidence){
		.usage.resident = own,
		.used = pressure->unreclaimable,
		.limit = watch->limit,
		.cgroup_usage = pressure->usage,
	};
	text_clean(finding->limit.cgroup, sizeof(finding->limit.cgroup), watch->path, PATH_SIZE);
	foresee(watch->level, mark ? watch->level - mark->value : 0,
		mark ? subtract_capped(finding->time_ns, mark->time_ns) : 0, finding);
}
