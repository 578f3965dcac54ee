#include "user/model/trend.h"

#include <string.h>

/* However often it is sampled, a trend looks back at least TREND_MARKS times this far. */
#define MARK_GAP (1500 * MILLISECOND)

/* One rise that is this many times as steep as the rest is a single large allocation, and no trend. */
#define JUMP_FACTOR 8

static double change(const struct trend_mark *from, const struct trend_mark *to)
{
	return (double)to->amount - (double)from->amount;
}

static double seconds(const struct trend_mark *from, const struct trend_mark *to)
{
	return (double)(to->time_ns - from->time_ns) / SECOND;
}

static double slope(const struct trend_mark *from)
{
	return change(from, from + 1) / seconds(from, from + 1);
}

/* A leak that has just begun is timed from its start, and not averaged with the quiet before it. */
static const struct trend_mark *start_of_change(const struct trend_mark *first, const struct trend_mark *last)
{
	const struct trend_mark *start = first;

	while (start < last && start[1].amount == start->amount)
		start++;
	for (const struct trend_mark *at = start; at < last; at++)
		if (at[1].amount <= at->amount)
			return first;
	return last - start >= 2 ? start : first;
}

/* One that grows in steps has stopped only when it has paused for longer than it did between them. */
static bool has_stopped(const struct trend_mark *first, const struct trend_mark *last)
{
	unsigned pause = 0, longest = 0;
	bool moved = false;

	for (const struct trend_mark *at = first; at < last; at++) {
		if (at[1].amount == at->amount) {
			pause++;
			continue;
		}
		longest = moved ? larger(longest, pause) : 0;
		moved = true;
		pause = 0;
	}
	return pause > longest + 1;
}

static double rate_without_jump(const struct trend_mark *first, const struct trend_mark *last)
{
	double overall = change(first, last) / seconds(first, last);
	const struct trend_mark *steepest = first;

	if (last - first < 2 || overall <= 0)
		return overall;
	for (const struct trend_mark *at = first; at < last; at++)
		steepest = slope(at) > slope(steepest) ? at : steepest;

	double rest = (change(first, last) - change(steepest, steepest + 1)) /
		      (seconds(first, last) - seconds(steepest, steepest + 1));

	if (slope(steepest) < JUMP_FACTOR * rest)
		return overall;
	return rest > 0 ? rest : 0;
}

/* A collector's sawtooth rises most of the time, but its troughs and peaks do not. */
static bool troughs_and_peaks_rise(const struct trend_mark *first, const struct trend_mark *last)
{
	uint64_t troughs[2] = {UINT64_MAX, UINT64_MAX}, peaks[2] = {0, 0};

	for (const struct trend_mark *at = first; at <= last; at++) {
		bool later = at - first > last - at;

		troughs[later] = smaller(troughs[later], at->amount);
		peaks[later] = larger(peaks[later], at->amount);
	}
	return troughs[1] > troughs[0] && peaks[1] > peaks[0];
}

static void remember(struct trend *trend, struct trend_mark sample)
{
	if (trend->count && sample.time_ns < trend->marks[trend->count - 1].time_ns + MARK_GAP)
		return;
	if (trend->count == TREND_MARKS)
		memmove(trend->marks, trend->marks + 1, --trend->count * sizeof(sample));
	trend->marks[trend->count++] = sample;
}

struct growth trend_add(struct trend *trend, struct trend_mark sample)
{
	struct trend_mark samples[TREND_MARKS + 1], *last = samples;

	for (unsigned i = 0; i < trend->count; i++)
		if (sample.time_ns >= trend->marks[i].time_ns + (i ? MARK_GAP / 2 : SHORTEST_RATE))
			*last++ = trend->marks[i];
	*last = sample;
	remember(trend, sample);
	if (last == samples)
		return (struct growth){0};

	const struct trend_mark *first = start_of_change(samples, last);
	double rate = has_stopped(first, last) ? 0 : rate_without_jump(first, last);

	return (struct growth){.known = true,
			       .sustained = rate > 0 && troughs_and_peaks_rise(first, last),
			       .per_second = rate};
}
