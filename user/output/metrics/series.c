#include "user/output/metrics/metrics.h"

#include "user/base/clock.h"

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

/* NULL if it is new and there are `room` series already. */
static struct xid_series *need_xid_series(struct metrics *metrics, const char *pci, unsigned xid, size_t room)
{
	struct xid_series *series = metrics->xids;

	for (; series < metrics->xids + metrics->xid_count; series++)
		if (series->xid == xid && strcmp(series->pci, pci) == 0)
			return series;
	if (metrics->xid_count >= room)
		return NULL;
	metrics->xid_count++;
	set_text(series->pci, "%s", pci);
	series->xid = xid;
	return series;
}

static void count_xid(struct metrics *metrics, const struct finding *finding, uint64_t times,
		      uint64_t time_ns)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	bool grave =
		finding->severity > SEVERITY_NOTICE && (finding->cause == CAUSE_HARDWARE || gpu->whole_card);
	size_t room = XID_SERIES_CAP - 1 + (grave ? XID_SERIES_RESERVE : 0);
	struct xid_series *series =
		need_xid_series(metrics, gpu->event.pci, gpu->event.xid, room)
			?: need_xid_series(metrics, "other", 0, ARRAY_SIZE(metrics->xids));

	series->count += times;
	series->last_ns = wall_ns(time_ns);
}

/* A parent's kill is only a notice, and with nobody to kill a process is stuck but alive. */
static bool is_death(const struct finding *finding)
{
	return kind_table[finding->kind].is_death && finding->severity == SEVERITY_CRITICAL &&
	       !(finding->kind == KIND_OOM_KILL && finding->oom.extras.nobody_killable);
}

void metrics_count(struct metrics *metrics, const struct finding *finding, uint64_t times, uint64_t time_ns)
{
	metrics->findings[finding->kind][finding->cause][finding->severity] += times;
	if (is_death(finding))
		deaths_add(&metrics->deaths, finding, wall_ns(time_ns));
	if ((finding->kind == KIND_GPU_FAULT || finding->kind == KIND_GPU_ERROR) && finding->gpu.has_xid)
		count_xid(metrics, finding, times, time_ns);
}
