#include "user/model/runtime/risk.h"

#define AT_FIRST (3 * SECOND)
#define AFTER_GROWTH (2 * SECOND)
#define AFTER_ERROR (60 * SECOND)
#define CPU_INTERVAL SECOND

/* In percent: of one CPU, and the rest of a limit. */
#define BUSY 10
#define GROWTH_COUNTS_FROM 25
#define LEAST_GROWTH 1
#define NEAR 75

static void watch_for(struct risk *risk, uint64_t duration, uint64_t now_ns)
{
	risk->until_ns = larger(risk->until_ns, now_ns + duration);
}

bool risk_wants_cpu_time(const struct risk *risk, uint64_t now_ns)
{
	return !risk->cpu_noted_ns || now_ns >= risk->cpu_noted_ns + CPU_INTERVAL;
}

void risk_note_cpu_time(struct risk *risk, uint64_t cpu_ns, uint64_t now_ns)
{
	if (risk->cpu_noted_ns)
		risk->is_busy =
			subtract_capped(cpu_ns, risk->cpu_ns) > (now_ns - risk->cpu_noted_ns) / 100 * BUSY;
	else
		watch_for(risk, AT_FIRST, now_ns);
	risk->cpu_ns = cpu_ns;
	risk->cpu_noted_ns = now_ns;
}

static bool is_near(uint64_t used, uint64_t limit)
{
	return limit && used >= limit / 100 * NEAR;
}

/* A fast leak is over before collections show what is kept. Unlike garbage, it sets one peak after another.
 */
void risk_note_reading(struct risk *risk, const struct runtime_reading *reading, uint64_t now_ns)
{
	uint64_t errors = 0;

	for (enum runtime_pool pool = 0; pool < POOLS; pool++) {
		uint64_t step = reading->limits[pool] / 100, used = reading->used[pool];

		errors += reading->errors[pool];
		if (!step || used < step * GROWTH_COUNTS_FROM ||
		    used < risk->peaks[pool] + step * LEAST_GROWTH)
			continue;
		risk->peaks[pool] = used;
		watch_for(risk, AFTER_GROWTH, now_ns);
	}
	if (errors != risk->errors)
		watch_for(risk, AFTER_ERROR, now_ns);
	risk->errors = errors;
	risk->is_near = is_near(reading->heap_kept, reading->heap_room) ||
			is_near(reading->used[POOL_METASPACE], reading->limits[POOL_METASPACE]);
}

bool risk_is_worth_watching(const struct risk *risk, uint64_t now_ns)
{
	return !risk->is_busy || risk->is_near || now_ns < risk->until_ns;
}
