#include "user/output/metrics/series.h"

#include "user/base/text.h"
#include "user/base/units.h"

/* By then a series has long been scraped, and may give its place to a workload that dies now. */
#define DEATH_SERIES_LIFETIME (3600 * SECOND)

#define OTHER "other"

static struct death_series *find_series(const struct deaths *deaths, const struct death_series *wanted)
{
	for (struct death_series *series = deaths->series; series < deaths->series + deaths->count; series++)
		if (series->kind == wanted->kind && series->cause == wanted->cause &&
		    strcmp(series->workload, wanted->workload) == 0)
			return series;
	return NULL;
}

static struct death_series *find_expired(const struct deaths *deaths, uint64_t wall)
{
	struct death_series *oldest = NULL;

	for (struct death_series *series = deaths->series; series < deaths->series + deaths->count; series++)
		if (series->last_ns + DEATH_SERIES_LIFETIME < wall && strcmp(series->workload, OTHER) != 0 &&
		    (!oldest || series->last_ns < oldest->last_ns))
			oldest = series;
	return oldest;
}

void deaths_add(struct deaths *deaths, const struct finding *death, uint64_t wall)
{
	struct death_series wanted = {.kind = death->kind, .cause = death->cause};

	workload_label(&death->workload, wanted.workload);

	struct death_series *series = find_series(deaths, &wanted);

	if (!series && deaths->named == DEATH_SERIES_CAP) {
		series = find_expired(deaths, wall);
		if (series)
			*series = wanted;
		set_text(wanted.workload, OTHER);
		series = series ?: find_series(deaths, &wanted);
	}
	if (!series) {
		deaths->series = must_grow(deaths->series, deaths->count, sizeof(wanted));
		series = &deaths->series[deaths->count++];
		*series = wanted;
		deaths->named += strcmp(wanted.workload, OTHER) != 0;
	}
	series->count++;
	series->last_ns = wall;
}
