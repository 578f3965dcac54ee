#include "user/model/space/cgroup_watch.h"

#define STEP (WHOLE_LEVEL / 20)
#define WARNING_INTERVAL (60 * SECOND)

/* The rule is the probes' for the other limits. */
bool cgroup_watch_crosses(struct cgroup_watch *watch, uint32_t level, uint64_t now, unsigned warn_percent)
{
	struct sample reading = {now, level};

	watch->level = level;
	if (watch->levels_limit != watch->limit)
		watch->level_count = 0;
	watch->levels_limit = watch->limit;
	watch->level_count = samples_add(watch->levels, watch->level_count, CGROUP_SAMPLES, reading);
	if (!watch->marks[0].time_ns || level / STEP != watch->marks[0].value / STEP) {
		watch->marks[1] = watch->marks[0];
		watch->marks[0] = reading;
	}
	if (level < clear_level_of(warn_percent)) {
		watch->clear_ns = watch->clear_ns ?: now;
		return false;
	}
	if (watch->clear_ns && now > watch->clear_ns + CLEAR_NS)
		watch->crossed = false;
	watch->clear_ns = 0;
	if (level < warn_level_of(warn_percent) || watch->crossed ||
	    (watch->told_ns[1] && now < watch->told_ns[1] + WARNING_INTERVAL))
		return false;
	watch->crossed = true;
	watch->told_ns[1] = watch->told_ns[0];
	watch->told_ns[0] = now;
	return true;
}

const struct sample *cgroup_watch_mark(const struct cgroup_watch *watch)
{
	for (size_t i = 0; i < ARRAY_SIZE(watch->marks); i++)
		if (watch->marks[i].time_ns && watch->marks[i].value + STEP / 2 <= watch->level)
			return &watch->marks[i];
	return NULL;
}

struct cgroup_watch *cgroup_watch_find(struct cgroup_watch *table, uint64_t id)
{
	struct cgroup_watch *watch;

	HASH_FIND(hh, table, &id, sizeof(id), watch);
	return watch;
}
