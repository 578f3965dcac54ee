#include "user/model/space/history.h"

/* A leak can fill 4 GiB in a few milliseconds. */
#define SAMPLE_INTERVAL (MILLISECOND / 5)

static struct trail *need_trail(struct history *history)
{
	if (!history->trail)
		history->trail = must_calloc(1, sizeof(*history->trail));
	return history->trail;
}

static bool has_curve(const struct history *history, enum measure measure)
{
	return history->trail && history->trail->curves[measure].count;
}

static void add(struct history *history, enum measure measure, uint64_t time_ns, uint64_t value)
{
	struct curve *curve = &need_trail(history)->curves[measure];

	if (!curve->count && history->read_ns) {
		curve_add(curve, history->first_read_ns, history->steady[measure]);
		curve_add(curve, history->read_ns, history->steady[measure]);
	}
	curve_add(curve, time_ns, value);
}

static uint64_t estimate_resident(const struct trail *trail)
{
	return subtract_capped(trail->anchor.resident + trail->touched.touched, trail->anchor.touched);
}

/* Stretches the estimates since the last anchor, so that they lead to what the kernel now says. */
static void correct_estimates(struct trail *trail, uint64_t time_ns, uint64_t resident)
{
	struct curve *curve = &trail->curves[MEASURE_RESIDENT];
	double base = (double)trail->anchor.resident, estimate = (double)estimate_resident(trail);

	if (!trail->anchor.time_ns || estimate == base)
		return;
	for (size_t i = curve->count; i-- && curve->sample[i].time_ns > trail->anchor.time_ns;) {
		struct sample *sample = &curve->sample[i];
		double share = ((double)sample->value - base) / (estimate - base);

		if (sample->time_ns > time_ns || share <= 0)
			continue;

		double value =
			(double)sample->value + ((double)resident - estimate) * (share < 1 ? share : 1);

		sample->value = value > 0 ? (uint64_t)value : 0;
	}
}

static void anchor_at(struct space *space, uint64_t time_ns, uint64_t resident)
{
	struct trail *trail = space->history.trail;

	if (!space->touched.totals || time_ns < trail->anchor.time_ns)
		return;
	correct_estimates(trail, time_ns, resident);
	trail->anchor = (struct anchor){time_ns, resident, trail->touched.touched};
}

void history_read_resident(struct space *space, uint64_t time_ns, uint64_t bytes)
{
	anchor_at(space, time_ns, bytes);
	add(&space->history, MEASURE_RESIDENT, time_ns, bytes);
}

void history_read_own(struct space *space, uint64_t time_ns, uint64_t bytes)
{
	history_read_resident(space, time_ns, bytes + space->history.file_resident);
	space->history.trail->resident_estimated = true;
}

void history_read_usage(struct space *space, uint64_t time_ns, const struct usage *usage)
{
	struct history *history = &space->history;
	const uint64_t values[SPACE_MEASURES] = {
		[MEASURE_VIRTUAL] = usage->virtual,   [MEASURE_DATA] = usage->data,
		[MEASURE_LOCKED] = usage->locked,     [MEASURE_MAPPINGS] = usage->mappings,
		[MEASURE_RESIDENT] = usage->resident,
	};

	/* A process that is exiting has no address space. */
	if (!usage->virtual)
		return;
	anchor_at(space, time_ns, usage->resident);
	for (enum measure measure = 0; measure < SPACE_MEASURES; measure++) {
		if (has_curve(history, measure) ||
		    (history->read_ns && values[measure] != history->steady[measure]))
			add(history, measure, time_ns, values[measure]);
		history->steady[measure] = values[measure];
	}
	history->first_read_ns = smaller(history->first_read_ns ?: time_ns, time_ns);
	history->read_ns = larger(history->read_ns, time_ns);
}

static void follow_model(struct space *space, uint64_t time_ns)
{
	struct trail *trail = need_trail(&space->history);
	struct sample known[SAMPLES_CAP];
	size_t count = history_until(&space->history, MEASURE_RESIDENT, UINT64_MAX, known);

	regions_keep_totals(&space->mapped, &trail->mapped);
	regions_keep_totals(&space->touched, &trail->touched);
	trail->changed_ns = time_ns;
	/* Without a reading, the touches say how much is resident only if all of them were seen. */
	if (count)
		trail->anchor = (struct anchor){known[count - 1].time_ns, known[count - 1].value,
						trail->touched.touched};
	else if (!space->partial_history)
		trail->anchor = (struct anchor){time_ns, trail->touched.touched, trail->touched.touched};
}

static void add_totals(struct space *space, uint64_t time_ns, bool whole)
{
	struct history *history = &space->history;
	struct trail *trail = history->trail;

	if (whole && time_ns >= space->listed_ns) {
		add(history, MEASURE_VIRTUAL, time_ns, trail->mapped.bytes);
		add(history, MEASURE_DATA, time_ns, trail->mapped.data);
		add(history, MEASURE_LOCKED, time_ns, trail->mapped.locked);
	}
	if (space->kernel_mappings)
		add(history, MEASURE_MAPPINGS, time_ns, space->kernel_mappings);
	if (trail->anchor.time_ns && time_ns > trail->anchor.time_ns) {
		add(history, MEASURE_RESIDENT, time_ns, estimate_resident(trail));
		trail->resident_estimated = true;
	}
}

void history_sample(struct space *space, uint64_t time_ns, bool whole)
{
	if (!space->tracked)
		return;
	if (!space->mapped.totals)
		follow_model(space, time_ns);

	struct trail *trail = space->history.trail;

	if (time_ns < trail->changed_ns)
		return;
	add_totals(space, trail->changed_ns, whole);
	/* After a pause both of its ends are needed, or a step would look like a slope. */
	if (time_ns > trail->changed_ns + SAMPLE_INTERVAL)
		add_totals(space, time_ns, whole);
	trail->changed_ns = time_ns;
	trail->next_sample_ns = time_ns + SAMPLE_INTERVAL;
}

size_t history_until(const struct history *history, enum measure measure, uint64_t time_ns,
		     struct sample samples[SAMPLES_CAP])
{
	struct sample ends[] = {{history->first_read_ns, history->steady[measure]},
				{history->read_ns, history->steady[measure]}};
	struct curve steady = {ends,
			       .count = !!history->read_ns + (history->read_ns > history->first_read_ns)};

	return curve_until(has_curve(history, measure) ? &history->trail->curves[measure] : &steady, time_ns,
			   samples);
}
