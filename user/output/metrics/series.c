#include "user/output/metrics/metrics.h"

#include "user/base/clock.h"
#include "user/model/finding/facts.h"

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

struct death_series *deaths_need_series(struct deaths *deaths, const struct death_series *labels,
					uint64_t wall)
{
	struct death_series wanted = *labels;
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
	return series;
}

/* The finding that states the limit of which it died, or NULL. */
static const struct finding *limit_behind(const struct finding *death)
{
	const struct finding *cause = death->caused_by;

	if (cause && (cause->kind == KIND_MAP_FAILED || cause->kind == KIND_RUNTIME_LIMIT))
		return cause;
	return death->kind == KIND_OOM_KILL ? death : NULL;
}

void deaths_add(struct deaths *deaths, const struct finding *death, uint64_t wall)
{
	struct death_series labels = {.kind = death->kind, .cause = death->cause};
	const struct finding *limit = limit_behind(death);

	workload_label(&death->workload, labels.workload);

	struct death_series *series = deaths_need_series(deaths, &labels, wall);

	series->count++;
	series->last_ns = wall;
	series->limit = limit ? limit->cause : CAUSE_UNKNOWN;
	series->limit_bytes = fact_number(limit, "evidence.limit_bytes") ?: death->card.size;
}

struct xid_series *metrics_need_xid_series(struct metrics *metrics, const char *pci, unsigned xid,
					   size_t room)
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
		metrics_need_xid_series(metrics, gpu->event.pci, gpu->event.xid, room)
			?: metrics_need_xid_series(metrics, "other", 0, ARRAY_SIZE(metrics->xids));

	series->count += times;
	series->last_ns = wall_ns(time_ns);
}

/* A parent's kill is only a notice, and with nobody to kill a process is stuck but alive. */
static bool is_death(const struct finding *finding)
{
	return kind_table[finding->kind].is_death && finding->severity == SEVERITY_CRITICAL &&
	       !(finding->kind == KIND_OOM_KILL && finding->oom.extras.nobody_killable);
}

bool metrics_count(struct metrics *metrics, const struct finding *finding, uint64_t times, uint64_t time_ns)
{
	bool is_xid =
		(finding->kind == KIND_GPU_FAULT || finding->kind == KIND_GPU_ERROR) && finding->gpu.has_xid;

	metrics->findings[finding->kind][finding->cause][finding->severity] += times;
	if (is_death(finding))
		deaths_add(&metrics->deaths, finding, wall_ns(time_ns));
	if (is_xid)
		count_xid(metrics, finding, times, time_ns);
	return is_xid || is_death(finding);
}
