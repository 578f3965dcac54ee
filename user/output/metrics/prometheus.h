/* The format of the textfile for node_exporter. Names and labels are a promise: add, but never rename. */
#pragma once

#include "user/model/finding/vitals.h"
#include "user/output/metrics/series.h"

/* Pairs of GPU and Xid. Past it, new pairs are counted under pci="other". */
#define XID_SERIES_CAP 256

/* Further room for errors of the hardware and firmware, which alerts are set on. */
#define XID_SERIES_RESERVE 256

struct xid_series {
	char pci[PCI_SIZE];
	unsigned xid;
	uint64_t count;
	uint64_t last_ns;
};

struct metrics {
	uint64_t findings[KIND_COUNT][CAUSE_COUNT][SEVERITY_COUNT];
	struct deaths deaths;
	struct xid_series xids[XID_SERIES_CAP + XID_SERIES_RESERVE];
	size_t xid_count;
};

void metrics_count(struct metrics *metrics, const struct finding *finding, uint64_t times, uint64_t time_ns);

void prometheus_print(FILE *file, const struct metrics *metrics, const struct vitals *vitals);
