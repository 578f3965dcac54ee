#include "user/model/space/trend.h"

/* However often it is sampled, a trend looks back at least TREND_MARKS times this far. */
#define MARK_GAP (1500 * MILLISECOND)

/* One rise that is this many times as steep as the rest is a single large allocation, and no trend. */
#define JUMP_FACTOR 8

/* Steps this far apart are too few in the marks to show a trend. It takes three to make one. */
#define SLOW_STEP (3 * MARK_GAP)
#define FEWEST_RISES 3

static double change(const struct sample *from, const struct sample *to)
{
	return (double)to->value - (double)from->value;
}

static double seconds(const struct sample *from, const struct sample *to)
{
	return (double)(to->time_ns - from->time_ns) / SECOND;
}

static double slope(const struct sample *from)
{
	return change(from, from + 1) / seconds(from, from + 1);
}

/* A leak that has just begun is timed from its start, and not averaged with the quiet before it. */
static const struct sample *start_of_change(const struct sample *first, const struct sample *last)
{
	const struct sample *start = first;

	while (start < last && start[1].value == start->value)
		start++;
	for (const struct sample *at = start; at < last; at++)
		if (at[1].value <= at->value)
			return first;
	return last - start >= 2 ? start : first;
}

/* One that grows in steps has stopped only when it has paused for longer than it did between them. */
static bool has_stopped(const struct sample *first, const struct sample *last)
{
	unsigned pause = 0, longest = 0;
	bool moved = false;

	for (const struct sample *at = first; at < last; at++) {
		if (at[1].value == at->value) {
			pause++;
			continue;
		}
		longest = moved ? larger(longest, pause) : 0;
		moved = true;
		pause = 0;
	}
	return pause > longest + 1;
}

static double rate_without_jump(const struct sample *first, const struct sample *last)
{
	double overall = change(first, last) / seconds(first, last);
	const struct sample *steepest = first;

	if (last - first < 2 || overall <= 0)
		return overall;
	for (const struct sample *at = first; at < last; at++)
		steepest = slope(at) > slope(steepest) ? at : steepest;

	double rest = (change(first, last) - change(steepest, steepest + 1)) /
		      (seconds(first, last) - seconds(steepest, steepest + 1));

	if (slope(steepest) < JUMP_FACTOR * rest)
		return overall;
	return rest > 0 ? rest : 0;
}

/* A collector's sawtooth rises most of the time, but its troughs and peaks do not. */
static bool troughs_and_peaks_rise(const struct sample *first, const struct sample *last)
{
	uint64_t troughs[2] = {UINT64_MAX, UINT64_MAX}, peaks[2] = {0, 0};

	for (const struct sample *at = first; at <= last; at++) {
		bool later = at - first > last - at;

		troughs[later] = smaller(troughs[later], at->value);
		peaks[later] = larger(peaks[later], at->value);
	}
	return troughs[1] > troughs[0] && peaks[1] > peaks[0];
}

/* As malloc grows the heap for a slow leak. 0 if it is not that, or has stopped. */
static double rate_of_slow_steps(const struct trend *trend, uint64_t now_ns)
{
	if (trend->rise_count < FEWEST_RISES)
		return 0;

	const struct sample *first = trend->rises, *last = first + trend->rise_count - 1;
	uint64_t usual_ns = (last->time_ns - first->time_ns) / (trend->rise_count - 1);

	if (usual_ns < SLOW_STEP || last->time_ns - last[-1].time_ns < usual_ns / 2 ||
	    now_ns > last->time_ns + 2 * usual_ns)
		return 0;
	return rate_without_jump(first, last);
}

static void append(struct sample *marks, unsigned *count, unsigned cap, struct sample sample)
{
	if (*count == cap)
		memmove(marks, marks + 1, --*count * sizeof(sample));
	marks[(*count)++] = sample;
}

static void remember(struct trend *trend, struct sample sample)
{
	const struct sample *latest = trend->count ? &trend->marks[trend->count - 1] : NULL;

	if (latest && sample.value < latest->value)
		trend->rise_count = 0;
	if (latest && sample.time_ns < latest->time_ns + MARK_GAP)
		return;
	if (latest && sample.value > latest->value)
		append(trend->rises, &trend->rise_count, TREND_RISES, sample);
	append(trend->marks, &trend->count, TREND_MARKS, sample);
}

struct growth trend_add(struct trend *trend, struct sample sample)
{
	struct sample samples[TREND_MARKS + 1], *last = samples;

	for (unsigned i = 0; i < trend->count; i++)
		if (sample.time_ns >= trend->marks[i].time_ns + (i ? MARK_GAP / 2 : SHORTEST_RATE))
			*last++ = trend->marks[i];
	*last = sample;
	remember(trend, sample);
	if (last == samples)
		return (struct growth){0};

	double slow_rate = rate_of_slow_steps(trend, sample.time_ns);

	if (slow_rate > 0)
		return (struct growth){.known = true, .sustained = true, .per_second = slow_rate};

	const struct sample *first = start_of_change(samples, last);
	double rate = has_stopped(first, last) ? 0 : rate_without_jump(first, last);

	return (struct growth){.known = true,
			       .sustained = rate > 0 && troughs_and_peaks_rise(first, last),
			       .per_second = rate};
}
