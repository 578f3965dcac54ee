/* Usage against the limit, with numbered pins for what happened. Times are milliseconds from the verdict. */
#include <ctype.h>
#include <math.h>

#include "user/report/parts.h"

#define PLOT_HEIGHT 130
#define LANE_HEIGHT 20
#define PIN_WIDTH 6 /* percent, on a narrow screen */

struct moment {
	double at;
	const struct finding *finding;
	enum deed origin; /* DEEDS for the finding itself */
	size_t lane;
};

struct story {
	struct moment moments[SAVED_MAX_CHAIN + DEEDS];
	size_t count;
	bool timed;
};

struct plot {
	const struct finding *finding;
	bool counts; /* and not bytes */
	double recorded_at, first, last, ceiling, top, height;
};

static double time_of(const struct finding *finding, const struct finding *lead)
{
	return finding->wall_ns && lead->wall_ns
		       ? (double)(int64_t)(finding->wall_ns - lead->wall_ns) / MILLISECOND
		       : 0;
}

static void add_moment(struct story *story, struct moment moment)
{
	size_t at = story->count++;

	for (; story->timed && at && story->moments[at - 1].at > moment.at; at--)
		story->moments[at] = story->moments[at - 1];
	story->moments[at] = moment;
}

static bool has_origins(const struct finding *finding, const void *unused)
{
	for (size_t i = 0; gravity_of(finding) > GRAVITY_NOTICE && i < DEEDS; i++)
		if (finding->deeds[i].call != CALL_NONE)
			return true;
	return false;
}

static struct story story_of(const struct incident *incident)
{
	const struct finding *lead = incident_lead(incident);
	const struct finding *traced = incident_pick(incident, has_origins, NULL);
	struct story story = {.timed = true};

	for (size_t i = 0; i < incident->finding_count; i++)
		story.timed &= incident->findings[i]->wall_ns || incident->finding_count == 1;
	for (size_t i = 0; traced && i < DEEDS; i++) {
		double age_ms = (double)traced->deeds[i].age_ns / MILLISECOND;

		if (traced->deeds[i].call != CALL_NONE)
			add_moment(&story, (struct moment){time_of(traced, lead) - age_ms, traced, i, 0});
	}
	for (size_t i = 0; i < incident->finding_count; i++)
		add_moment(&story, (struct moment){time_of(incident->findings[i], lead),
						   incident->findings[i], DEEDS, 0});
	return story;
}

static const char *moment_class(const struct moment *moment)
{
	return moment->origin == DEEDS ? severity_class(gravity_of(moment->finding)) : "call";
}

static struct label moment_label(const struct moment *moment)
{
	struct label label = verdict_label(moment->finding);

	if (moment->origin != DEEDS) {
		const struct stack *stack = moment->finding->deeds[moment->origin].stack;
		const char *deed = deed_label(moment->origin);

		set_text(label.text, "The range was %c%s%s%s.", tolower(deed[0]), deed + 1,
			 stack ? " by " : "", stack ? culprit_label(stack).text : "");
	} else if (moment->finding->count > 1) {
		add_text(label.text, " (%s times)", COUNT(moment->finding->count));
	}
	return label;
}

static struct figure offset_figure(double at)
{
	const char *sign = at < 0 ? "−" : "+";

	if (at == 0)
		return (struct figure){"0"};
	return fabs(at) < 0.1 ? figure_format("%s%.0f µs", sign, fabs(at) * 1000)
			      : figure_format("%s%s", sign, DURATION((uint64_t)(fabs(at) * MILLISECOND)));
}

static void put_story(FILE *out, const struct story *story)
{
	markup(out, "<table class='story'>");
	for (size_t i = 0; i < story->count; i++) {
		const struct moment *moment = &story->moments[i];

		markup(out,
		       "<tr><td class='fit'><span class='key pin %s'>%zu</span><td class='n soft'>%s<td>%s\n",
		       moment_class(moment), i + 1, story->timed ? offset_figure(moment->at).text : "",
		       moment_label(moment).text);
	}
	markup(out, "</table>");
}

static double across(const struct plot *plot, double at)
{
	return 100 * (at - plot->first) / (plot->last - plot->first);
}

static double down(const struct plot *plot, double value)
{
	return plot->top + plot->height * (1 - value / plot->ceiling);
}

static struct figure amount(const struct plot *plot, uint64_t value)
{
	return plot->counts ? count_figure(value) : bytes_figure(value);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void put_axes(FILE *out, const struct plot *plot)
{
	double span = plot->last - plot->first, least = fmax(plot->ceiling / 4.5, 1);
	double unit = span > 5 * 3600e3 ? 3600e3 : span > 300e3 ? 60e3 : 1;
	double rise = plot->counts ? round_step(least) : exp2(ceil(log2(least)));
	double step = unit * round_step(span / unit / 5.5);

	for (int i = 0; i * rise <= plot->ceiling; i++)
		markup(out,
		       "<line class='grid' x2='100%%' y1='%f' y2='%f'/><text class='end' x='-8' "
		       "y='%f'>%s</text>\n",
		       down(plot, i * rise), down(plot, i * rise), down(plot, i * rise) + 4,
		       i ? amount(plot, (uint64_t)(i * rise)).text : "0");
	for (int i = (int)ceil(plot->first / step); i * step <= plot->last; i++)
		markup(out,
		       "<line class='grid' x1='%f%%' x2='%f%%' y1='%f' y2='%f'/>"
		       "<text class='mid' x='%f%%' y='%f'>%s</text>\n",
		       across(plot, i * step), across(plot, i * step), plot->top, down(plot, 0) + 4,
		       across(plot, i * step), down(plot, 0) + 17, offset_figure(i * step).text);
}

static double sampled_at(const struct plot *plot, const struct sample *sample)
{
	return plot->recorded_at - (double)(plot->finding->time_ns - sample->time_ns) / MILLISECOND;
}

static void put_points(FILE *out, const struct plot *plot)
{
	for (size_t i = 0; i < plot->finding->history.count; i++)
		markup(out, "%f,%f ", across(plot, sampled_at(plot, &plot->finding->history.sample[i])),
		       down(plot, (double)plot->finding->history.sample[i].value));
}

static void put_curve(FILE *out, const struct plot *plot, double height)
{
	const struct finding *finding = plot->finding;
	const struct sample *first = finding->history.sample, *end = first + finding->history.count;

	/* Points cannot be percentages, so these two are stretched instead. */
	markup(out,
	       "<svg viewBox='0 0 100 %f' preserveAspectRatio='none'><polygon class='area' points='%f,%f ",
	       height, across(plot, sampled_at(plot, first)), down(plot, 0));
	put_points(out, plot);
	markup(out, "%f,%f'/><polyline class='curve %s' points='", across(plot, sampled_at(plot, end - 1)),
	       down(plot, 0), fact_is(finding, "history.estimated", "true") ? "estimated" : "");
	put_points(out, plot);
	markup(out, "'/></svg>\n");
	for (const struct sample *sample = first; sample < end; sample++)
		markup(out,
		       "<circle class='sample' cx='%f%%' cy='%f' r='5'><title>%s at %s</title></circle>\n",
		       across(plot, sampled_at(plot, sample)), down(plot, (double)sample->value),
		       amount(plot, sample->value).text, offset_figure(sampled_at(plot, sample)).text);
}

/* Pins that would cover each other are piled up. Returns how high. */
static size_t choose_lanes(const struct plot *plot, struct story *story)
{
	double taken[ARRAY_SIZE(story->moments)];
	size_t lanes = 0;

	for (struct moment *moment = story->moments; moment < story->moments + story->count; moment++) {
		while (moment->lane < lanes && across(plot, moment->at) < taken[moment->lane] + PIN_WIDTH)
			moment->lane++;
		taken[moment->lane] = across(plot, moment->at);
		lanes = larger(lanes, moment->lane + 1);
	}
	return lanes;
}

static double pin_height(const struct plot *plot, const struct moment *moment)
{
	return plot->top - 17 - (double)moment->lane * LANE_HEIGHT;
}

static void put_pins(FILE *out, const struct plot *plot, const struct story *story)
{
	for (size_t i = story->count; i--;) {
		const struct moment *moment = &story->moments[i];

		markup(out, "<line class='stem %s' x1='%f%%' x2='%f%%' y1='%f' y2='%f'/>",
		       moment_class(moment), across(plot, moment->at), across(plot, moment->at),
		       pin_height(plot, moment), down(plot, 0));
	}
	for (size_t i = 0; i < story->count; i++) {
		const struct moment *moment = &story->moments[i];
		double y = pin_height(plot, moment);

		markup(out,
		       "<g class='pin %s'><title>%s</title><circle cx='%f%%' cy='%f' r='9'/>"
		       "<text class='mid' x='%f%%' y='%f'>%zu</text></g>\n",
		       moment_class(moment), moment_label(moment).text, across(plot, moment->at), y,
		       across(plot, moment->at), y + 4, i + 1);
	}
}

static uint64_t highest_sample(const struct finding *finding)
{
	uint64_t highest = 0;

	for (size_t i = 0; i < finding->history.count; i++)
		highest = larger(highest, finding->history.sample[i].value);
	return highest;
}

static void put_plot(FILE *out, struct plot *plot, struct story *story)
{
	const struct finding *finding = plot->finding;
	uint64_t limit = fact_number(finding, "history.limit"),
		 highest = larger(highest_sample(finding), limit);

	plot->ceiling = highest ? (double)highest * 1.06 : 0.5;
	plot->height = highest ? PLOT_HEIGHT : LANE_HEIGHT;
	plot->first = fmin(sampled_at(plot, finding->history.sample), 0);
	plot->last = fmax(plot->recorded_at, 0);
	if (story->timed && story->count) {
		plot->first = fmin(plot->first, story->moments->at);
		plot->last = fmax(plot->last, story->moments[story->count - 1].at);
	}
	plot->first = fmin(plot->first, plot->last - 0.01);
	plot->top = 8 + (story->timed ? (double)choose_lanes(plot, story) * LANE_HEIGHT : 0);

	double height = down(plot, 0) + 24;

	markup(out, "<div class='plot'><svg height='%f' role='img' aria-label='Usage over time'>", height);
	put_axes(out, plot);
	put_curve(out, plot, height);
	if (limit)
		markup(out,
		       "<line class='limit' x2='100%%' y1='%f' y2='%f'/>"
		       "<text class='alarm' x='4' y='%f'>limit %s</text>\n",
		       down(plot, (double)limit), down(plot, (double)limit), down(plot, (double)limit) - 5,
		       amount(plot, limit).text);
	if (story->timed)
		put_pins(out, plot, story);
	markup(out, "</svg></div>");
}

static struct label measure_title(const char *measure)
{
	static const char *const titles[][2] = {
		{"virtual_bytes", "Address space in use"}, {"data_bytes", "Private writable memory"},
		{"locked_bytes", "Locked memory"},	   {"mappings", "Mappings"},
		{"resident_bytes", "Resident memory"},	   {"cgroup_bytes", "The cgroup's memory"},
		{"gpu_bytes", "GPU memory in use"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (strcmp(measure, titles[i][0]) == 0)
			return shortened(titles[i][1]);
	return shortened(measure[0] ? measure : "Usage");
}

static bool has_history(const struct finding *finding, const void *unused)
{
	return finding->history.count > 1;
}

bool html_timeline(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_history, NULL);
	struct fact measure = finding_fact(finding, "history.measure");
	struct story story = story_of(incident);

	if (!finding) {
		if (story.count > 1) {
			markup(out, "<figure><h3>What happened</h3>");
			put_story(out, &story);
			markup(out, "</figure>\n");
		}
		return false;
	}

	struct plot plot = {.finding = finding,
			    .counts = !ends_with(measure.text, "_bytes"),
			    .recorded_at = time_of(finding, incident_lead(incident))};

	markup(out, "<figure class='timeline'><h3>%s, over time</h3>", measure_title(measure.text).text);
	put_plot(out, &plot, &story);
	put_story(out, &story);
	markup(out,
	       "<figcaption>Times count from the verdict. The line joins %zu samples, the highest at %s.",
	       finding->history.count, amount(&plot, highest_sample(finding)).text);
	if (fact_is(finding, "history.estimated", "true"))
		markup(out, " The line is dashed because some are estimates.");
	if (finding->history.measure == MEASURE_RESIDENT && finding->history.limit)
		markup(out, " Other processes and the kernel count against the same limit.");
	if (process_hash(finding) != process_hash(incident_lead(incident)))
		html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
	return true;
}
