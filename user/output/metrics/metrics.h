/* The counts behind --textfile. Their labels come from the traced programs, so each set is under a cap. */
#pragma once

#include "user/output/output.h"

/* Label sets of deaths. Past it, new workloads are counted under workload="other". */
#define DEATH_SERIES_CAP 256

struct death_series {
	enum kind kind;
	enum cause cause;
	char workload[WORKLOAD_LABEL_SIZE];
	uint64_t count;
	/* Of the latest. */
	uint64_t last_ns; /* since 1970 */
	enum cause limit; /* CAUSE_UNKNOWN for none */
	uint64_t limit_bytes; /* 0 if unknown, or not in bytes */
};

struct deaths {
	struct death_series *series;
	size_t count;
	size_t named; /* those that are not "other" */
};

/* The one with these labels, or the one for the "other" workloads. `wall` is now, or 0 to let none expire. */
struct death_series *deaths_need_series(struct deaths *deaths, const struct death_series *labels,
					uint64_t wall);
void deaths_add(struct deaths *deaths, const struct finding *death, uint64_t wall);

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

/* NULL if it is new and there are `room` series already. */
struct xid_series *metrics_need_xid_series(struct metrics *metrics, const char *pci, unsigned xid,
					   size_t room);

/* Returns whether a series that outlasts a restart has changed. */
bool metrics_count(struct metrics *metrics, const struct finding *finding, uint64_t times, uint64_t time_ns);

/* For node_exporter. Names and labels are a promise: add, but never rename. */
void prometheus_print(FILE *file, const struct metrics *metrics, const struct vitals *vitals);

/* Those of deaths and Xids, whose alerts a restart must not clear. */
void prometheus_print_lasting(FILE *file, const struct metrics *metrics);

/* Reads those from a file that has them. Returns false if it cannot be read. */
bool metrics_restore(struct metrics *metrics, const char *path);

/* Keeps the metrics in a file. */
output_opener textfile_open;
