/* Reads back what prometheus_print_lasting() wrote. Others may write in that folder, so it is untrusted. */
#include <fcntl.h>

#include "user/base/clock.h"
#include "user/base/date.h"
#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/model/finding/facts.h"
#include "user/output/metrics/metrics.h"

#define LARGEST_FILE MIB

struct sample_line {
	char kind[32], cause[32], workload[WORKLOAD_LABEL_SIZE], limit[32], pci[PCI_SIZE], xid[16];
	uint64_t value;
	uint64_t time_ns; /* the same, taken as seconds */
};

/* Steps over `name="value"` and the mark after it, if that comes next. */
static void scan_label(const char **cursor, const char *name, char *value, size_t size)
{
	char raw[WORKLOAD_LABEL_SIZE];
	const char *at = *cursor;
	size_t length = 0;

	if (!scan_literal(&at, name) || !scan_literal(&at, "=\""))
		return;
	for (; *at && *at != '"' && length < sizeof(raw); at++) {
		at += *at == '\\' && at[1];
		raw[length++] = *at;
	}
	if (!scan_literal(&at, "\",") && !scan_literal(&at, "\"}"))
		return;
	text_clean(value, size, raw, length);
	*cursor = at;
}

static bool parse_sample(const char *at, struct sample_line *sample)
{
	*sample = (struct sample_line){0};
	scan_label(&at, "kind", sample->kind, sizeof(sample->kind));
	scan_label(&at, "cause", sample->cause, sizeof(sample->cause));
	scan_label(&at, "workload", sample->workload, sizeof(sample->workload));
	scan_label(&at, "limit", sample->limit, sizeof(sample->limit));
	scan_label(&at, "pci", sample->pci, sizeof(sample->pci));
	scan_label(&at, "xid", sample->xid, sizeof(sample->xid));
	if (!scan_literal(&at, " ") || !scan_decimal(&at, &sample->value))
		return false;

	uint64_t now = wall_ns(monotonic_ns());

	/* A time in the future would keep an alert firing. */
	sample->time_ns = sample->value > now / SECOND ? now : sample->value * SECOND + scan_fraction(&at);
	return true;
}

static void restore_death(struct deaths *deaths, const char *metric, const struct sample_line *sample)
{
	struct death_series wanted = {.kind = value_named(kind_name, sample->kind, KIND_COUNT),
				      .cause = value_named(cause_name, sample->cause, CAUSE_COUNT)};

	if (wanted.kind >= KIND_COUNT || wanted.cause >= CAUSE_COUNT || !sample->workload[0])
		return;
	set_text(wanted.workload, "%s", sample->workload);

	struct death_series *series = deaths_need_series(deaths, &wanted, 0);

	if (starts_with(metric, "deaths_total{"))
		series->count = sample->value;
	else if (starts_with(metric, "last_death_timestamp_seconds{"))
		series->last_ns = sample->time_ns;
	else if (starts_with(metric, "last_death_info{"))
		series->limit = value_named(cause_name, sample->limit, CAUSE_UNKNOWN);
	else if (starts_with(metric, "last_death_limit_bytes{"))
		series->limit_bytes = sample->value;
}

static void restore_xid(struct metrics *metrics, const char *metric, const struct sample_line *sample)
{
	bool is_other = strcmp(sample->pci, "other") == 0;
	uint64_t xid;

	if (!parse_number(sample->xid, 0, UINT32_MAX, &xid) ||
	    (is_other ? xid != 0 : sample->pci[strspn(sample->pci, HEX_DIGITS ":.")] != 0))
		return;

	struct xid_series *series =
		metrics_need_xid_series(metrics, sample->pci, xid, ARRAY_SIZE(metrics->xids) - !is_other);

	if (series && starts_with(metric, "xid_errors_total{"))
		series->count = sample->value;
	else if (series && starts_with(metric, "xid_last_timestamp_seconds{"))
		series->last_ns = sample->time_ns;
}

bool metrics_restore(struct metrics *metrics, const char *path)
{
	auto_free char *text = must_resize(NULL, LARGEST_FILE, 1);
	struct sample_line sample;

	if (read_small_descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), text,
				  LARGEST_FILE) < 0)
		return false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
		const char *metric = line, *labels = text_after(line, "{");

		if (!scan_literal(&metric, "memtrace_") || !labels || !parse_sample(labels, &sample))
			continue;
		if (starts_with(metric, "xid_"))
			restore_xid(metrics, metric, &sample);
		else
			restore_death(&metrics->deaths, metric, &sample);
	}
	return true;
}
