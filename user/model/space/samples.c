#include "user/model/space/samples.h"

#include <math.h>

#include "user/base/base.h"

#define LEAST_ROOM 4

/* Weighing them all for each new one would double what a restless process's calls cost the loader. */
#define THINNED_SHARE 4

/* A change of less than one part in this many would not show in a chart. */
#define RESOLUTION 256

static size_t all_room;

static bool is_level_with(uint64_t value, uint64_t base)
{
	return larger(value, base) - smaller(value, base) <= base / RESOLUTION;
}

/* While nothing changes, the newest sample moves along and takes no more room. */
static bool only_prolongs(const struct sample *samples, size_t count, struct sample sample)
{
	return count >= 2 && sample.time_ns >= samples[count - 1].time_ns &&
	       is_level_with(samples[count - 1].value, samples[count - 2].value) &&
	       is_level_with(sample.value, samples[count - 2].value);
}

/*
 * How far the line would move without a sample, times how long for. That time counts against the sample's
 * age, so that the last milliseconds weigh as much as the week before them.
 */
static double worth_of(const struct sample *sample, uint64_t newest_ns, uint64_t peak)
{
	const struct sample *before = sample - 1, *after = sample + 1;
	double span = (double)(after->time_ns - before->time_ns);
	double off_line =
		((double)sample->value - (double)before->value) * span -
		((double)after->value - (double)before->value) * (double)(sample->time_ns - before->time_ns);

	return (fabs(off_line) + span * (double)peak / RESOLUTION) /
	       (double)(newest_ns - before->time_ns + 1);
}

/* Gives those that must stay an infinite worth. */
static void weigh(const struct sample *samples, size_t count, double *worths)
{
	size_t highest = 0;

	for (size_t i = 1; i < count; i++)
		if (samples[i].value > samples[highest].value)
			highest = i;
	for (size_t i = 1; i + 1 < count; i++)
		worths[i] = worth_of(&samples[i], samples[count - 1].time_ns, samples[highest].value);
	worths[0] = worths[highest] = worths[count - 1] = INFINITY;
}

/* The greatest of the `rank` least. */
static double ranked(const double *worths, size_t count, size_t rank)
{
	double least[SAMPLES_CAP / THINNED_SHARE] = {0};

	for (size_t i = 0; i < rank; i++)
		least[i] = INFINITY;
	for (size_t i = 0; i < count; i++) {
		size_t at = rank - 1;

		if (worths[i] >= least[at])
			continue;
		for (; at && least[at - 1] > worths[i]; at--)
			least[at] = least[at - 1];
		least[at] = worths[i];
	}
	return least[rank - 1];
}

/* Never two neighbours, as each was weighed with the other in place. Returns the new count. */
static size_t thin(struct sample *samples, size_t count)
{
	double worths[SAMPLES_CAP] = {0};
	size_t kept = 0;
	bool dropped = false;

	weigh(samples, count, worths);

	double bar = ranked(worths, count, count / THINNED_SHARE ?: 1);

	for (size_t i = 0; i < count; i++) {
		dropped = !dropped && worths[i] <= bar;
		if (!dropped)
			samples[kept++] = samples[i];
	}
	return kept;
}

size_t samples_add(struct sample *samples, size_t count, size_t room, struct sample sample)
{
	if (only_prolongs(samples, count, sample)) {
		samples[count - 1] = sample;
		return count;
	}
	if (count == room)
		count = thin(samples, count);

	/* A sweep can be ahead of the ring, and one CPU's record ahead of another's. */
	size_t at = count;

	for (; at && samples[at - 1].time_ns > sample.time_ns; at--)
		samples[at] = samples[at - 1];
	samples[at] = sample;
	return count + 1;
}

static void grow(struct curve *curve)
{
	uint32_t more = curve->room ?: LEAST_ROOM;

	if (curve->room == SAMPLES_CAP || (curve->room && all_room + more > ALL_SAMPLES_CAP))
		return;
	curve->room += more;
	all_room += more;
	curve->sample = must_resize(curve->sample, curve->room, sizeof(*curve->sample));
}

void curve_add(struct curve *curve, uint64_t time_ns, uint64_t value)
{
	struct sample sample = {time_ns, value};

	if (curve->count && memcmp(&curve->sample[curve->count - 1], &sample, sizeof(sample)) == 0)
		return;
	if (curve->count == curve->room && !only_prolongs(curve->sample, curve->count, sample))
		grow(curve);
	curve->count = samples_add(curve->sample, curve->count, curve->room, sample);
}

size_t curve_until(const struct curve *curve, uint64_t time_ns, struct sample samples[SAMPLES_CAP])
{
	size_t count = 0;

	for (; count < curve->count && curve->sample[count].time_ns <= time_ns; count++)
		samples[count] = curve->sample[count];
	return count;
}

void curve_release(struct curve *curve)
{
	all_room -= curve->room;
	free(curve->sample);
	*curve = (struct curve){0};
}
