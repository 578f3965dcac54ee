#include "user/model/heap/growth.h"

#define LONGEST_TIDYING (3 * SECOND)
#define RISE_PERCENT 5

/* Even growth has half of itself in the second half of the time. */
#define LEAST_LATE_PERCENT 15

/* A process that loads little and then waits is not worth a word. */
#define LEAST_IDLE_GROWTH (32 * MIB)

#define LONGEST_FORECAST (99 * 86400.0)

void growth_note(struct growth_record *record, const struct residence *now)
{
	if (now->time_ns < record->latest.time_ns)
		return;
	/* What it has given back altogether is no part of its growth, unless it is just ending. */
	if (!record->first.time_ns ||
	    (now->own <= record->first.own &&
	     (!record->own.count || now->time_ns > record->peak.time_ns + LONGEST_TIDYING))) {
		bool is_level =
			!record->own.count && now->own >= record->first.own / 100 * (100 - RISE_PERCENT);
		uint64_t level_ns = is_level ? record->level_ns : 0;

		growth_release(record);
		record->first = record->peak = *now;
		record->level_ns = level_ns ?: now->time_ns;
	}
	record->latest = *now;
	if (now->own > record->peak.own)
		record->peak = *now;
	if (now->own > record->rise_own + growth_at_peak(record) / 100 * RISE_PERCENT) {
		record->rise_own = now->own;
		record->cpu_ns = record->is_idle = 0;
	}
	if (growth_at_peak(record) < LEAST_GROWTH)
		return;
	if (!record->own.count)
		curve_add(&record->own, record->first.time_ns, record->first.own);

	const struct sample *last = &record->own.sample[record->own.count - 1];

	/* Thinning a full curve takes a pass over it. */
	if (now->time_ns > last->time_ns + (now->time_ns - record->first.time_ns) / SAMPLES_CAP)
		curve_add(&record->own, now->time_ns, now->own);
}

void growth_note_cpu(struct growth_record *record, uint64_t cpu_ns)
{
	if (record->cpu_ns)
		record->is_idle =
			cpu_ns - record->cpu_at_rise_ns < record->cpu_at_rise_ns / 10 + 20 * MILLISECOND;
	else
		record->cpu_at_rise_ns = cpu_ns;
	record->cpu_ns = cpu_ns ?: 1;
}

void growth_release(struct growth_record *record)
{
	curve_release(&record->own);
	*record = (struct growth_record){0};
}

struct residence growth_end(const struct growth_record *record, uint64_t time_ns, bool has_ended)
{
	uint64_t tidying = larger(LONGEST_TIDYING, (record->peak.time_ns - record->first.time_ns) / 10);
	struct residence end =
		has_ended && time_ns <= record->peak.time_ns + tidying ? record->peak : record->latest;

	end.time_ns = larger(end.time_ns, time_ns);
	return end;
}

/* Between readings it is taken to have stayed where it was: a process that grows is read all the time. */
static uint64_t own_at(const struct growth_record *record, uint64_t time_ns)
{
	const struct sample *sample = record->own.sample, *last = sample + record->own.count - 1;

	while (sample < last && sample[1].time_ns <= time_ns)
		sample++;
	return sample->value;
}

uint64_t growth_level_since(const struct growth_record *record, uint64_t own, uint64_t now)
{
	uint64_t nearly = own / 100 * (100 - RISE_PERCENT), since = record->level_ns;

	for (size_t i = 0; i < record->own.count; i++)
		if (record->own.sample[i].value < nearly)
			since = i + 1 < record->own.count ? record->own.sample[i + 1].time_ns : now;
	return since < now && now - since >= (now - record->level_ns) / 2 ? since : 0;
}

uint64_t growth_own_from(const struct growth_record *record, uint64_t time_ns, uint64_t otherwise)
{
	if (record->first.time_ns >= time_ns)
		return record->first.own;
	for (size_t i = 0; i < record->own.count; i++)
		if (record->own.sample[i].time_ns >= time_ns)
			return record->own.sample[i].value;
	return record->latest.time_ns >= time_ns ? record->latest.own : otherwise;
}

uint64_t growth_of_late(const struct growth_record *record)
{
	uint64_t midway = record->first.time_ns + (record->latest.time_ns - record->first.time_ns) / 2;

	return record->own.count ? subtract_capped(record->latest.own, own_at(record, midway)) : 0;
}

struct resident_growth growth_until(const struct growth_record *record, const struct residence *end,
				    enum cause limit, uint64_t room)
{
	uint64_t grown = subtract_capped(end->own, record->first.own),
		 duration = end->time_ns - record->first.time_ns;

	if (grown < LEAST_GROWTH || !duration || !record->own.count)
		return (struct resident_growth){0};

	uint64_t late = subtract_capped(end->own, own_at(record, end->time_ns - duration / 2));
	bool goes_on = percent(late, grown) >= LEAST_LATE_PERCENT;
	double seconds_left = (double)room / (double)(late ?: 1) * ((double)duration / 2 / SECOND);
	bool has_time_left = goes_on && room != UINT64_MAX && seconds_left < LONGEST_FORECAST;

	return (struct resident_growth){
		.start = record->first.resident,
		.end = end->resident,
		.duration_ns = duration,
		.per_second = per_second(subtract_capped(end->resident, record->first.resident), duration),
		.levelled = !goes_on && !(record->is_idle && grown >= LEAST_IDLE_GROWTH),
		.has_time_left = has_time_left,
		.time_left_ns = has_time_left ? (uint64_t)(seconds_left * SECOND) : 0,
		.limit = has_time_left ? limit : CAUSE_UNKNOWN,
	};
}
