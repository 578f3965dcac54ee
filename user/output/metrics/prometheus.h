/* The textfile for node_exporter. Names and labels are a promise: add, but never rename. */
#pragma once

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
	struct nearest nearest;
	const struct gpu_cards *cards; /* may be NULL */
	struct xid_series xids[XID_SERIES_CAP + XID_SERIES_RESERVE];
	size_t xid_count;
	struct wire_counters counters;
	struct fault_counts faults;
	const struct hook_state *hooks;
	size_t hook_count;
};

void metrics_count_finding(struct metrics *metrics, const struct finding *finding, uint64_t times);
void metrics_count_xid(struct metrics *metrics, const struct gpu_event *event, uint64_t times,
		       uint64_t time_ns);

void prometheus_print(FILE *file, const struct metrics *metrics);

/* Writes beside `path` and renames, so that a reader never sees half a file. */
int prometheus_write(const char *path, const struct metrics *metrics);
