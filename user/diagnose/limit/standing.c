#include "user/diagnose/limit/standing.h"

/* Seconds of growth say nothing of next year. */
#define LONGEST_FORECAST_SECONDS (99 * 86400.0)

static struct limit_reading nearest_limit(const struct sighting *seen)
{
	uint64_t attainable = seen->own + seen->available;
	struct limit_reading nearest = {CAUSE_GLOBAL,
					level_from(seen->own / PAGE_BYTES, attainable / PAGE_BYTES),
					seen->own, attainable};

	if (seen->cgroup.limit && seen->cgroup.level >= nearest.level)
		nearest = seen->cgroup;
	for (enum own_limit limit = 0; limit < LIMIT_COUNT; limit++) {
		struct limit_reading reading = limit_reading_of(&seen->usage, limit);

		if (reading.limit != UNLIMITED && reading.level > nearest.level)
			nearest = reading;
	}
	return nearest;
}

static void take_if_tighter(struct limit_reading *least, struct limit_reading reading)
{
	if (reading.limit && reading.limit != UNLIMITED &&
	    subtract_capped(reading.limit, reading.used) < subtract_capped(least->limit, least->used))
		*least = reading;
}

struct limit_reading least_room(const struct levels_figures *levels, const struct cgroup_watch *cgroups,
				uint64_t available)
{
	struct limit_reading least = {CAUSE_GLOBAL, .used = levels->own, .limit = levels->own + available};

	for (enum own_limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (limit != LIMIT_MAP_COUNT)
			take_if_tighter(&least, limit_reading_of(&levels->usage, limit));
	for (size_t i = 0; i < LIMITED_ANCESTORS; i++) {
		const struct cgroup_watch *cgroup =
			cgroup_watch_find((struct cgroup_watch *)cgroups, levels->cgroup_ids[i]);

		if (cgroup)
			take_if_tighter(&least,
					(struct limit_reading){CAUSE_CGROUP_MEMORY, cgroup->level,
							       cgroup->unreclaimable, cgroup->allowed});
	}
	return least;
}

static uint64_t time_left(const struct limit_reading *reading, const struct growth *growth)
{
	if (!growth->sustained)
		return NO_TIME_LEFT_KNOWN;

	double seconds = (double)subtract_capped(reading->limit, reading->used) / growth->per_second;

	return seconds > LONGEST_FORECAST_SECONDS ? NO_TIME_LEFT_KNOWN : (uint64_t)(seconds * SECOND);
}

static void update_fault_rates(struct standing *standing, const struct sighting *seen)
{
	struct fault_counts *before = &standing->faults_before;
	uint64_t elapsed_ns = seen->time_ns - standing->faults_before_ns;

	if (!seen->has_faults || (standing->faults_before_ns && elapsed_ns < SHORTEST_RATE))
		return;
	standing->has_fault_rates = standing->faults_before_ns;
	if (standing->has_fault_rates)
		standing->fault_rates = (struct fault_counts){
			per_second(subtract_capped(seen->faults.minor, before->minor), elapsed_ns),
			per_second(subtract_capped(seen->faults.major, before->major), elapsed_ns)};
	*before = seen->faults;
	standing->faults_before_ns = seen->time_ns;
}

void standing_update(struct standing *standing, const struct sighting *seen)
{
	struct limit_reading nearest = nearest_limit(seen);
	bool same_limit =
		nearest.cause == standing->nearest.cause &&
		(nearest.cause != CAUSE_CGROUP_MEMORY || seen->cgroup_id == standing->seen.cgroup_id);
	/* As a cgroup's does while there is swap for all that it takes. */
	bool limit_recedes = nearest.cause == CAUSE_CGROUP_MEMORY && nearest.limit > standing->nearest.limit;

	if (!same_limit)
		standing->trend = (struct trend){0};
	standing->growth = trend_add(&standing->trend, (struct sample){seen->time_ns, nearest.used});
	standing->time_left_ns = limit_recedes ? NO_TIME_LEFT_KNOWN : time_left(&nearest, &standing->growth);
	standing->resident_growth =
		trend_add(&standing->resident_trend, (struct sample){seen->time_ns, seen->usage.resident});
	standing->nearest = nearest;
	standing->seen = *seen;
	update_fault_rates(standing, seen);
}

int standing_compare(const struct standing *a, const struct standing *b)
{
	if (a->nearest.level != b->nearest.level)
		return a->nearest.level > b->nearest.level ? -1 : 1;
	if (a->seen.usage.resident != b->seen.usage.resident)
		return a->seen.usage.resident > b->seen.usage.resident ? -1 : 1;
	return (a->pid > b->pid) - (a->pid < b->pid);
}
