#include "user/output/metrics/metrics.h"

#include "user/base/clock.h"
#include "user/base/version.h"
#include "user/model/space/calls.h"

static void print_header(FILE *file, const char *name, const char *type, const char *help)
{
	(void)fprintf(file, "# HELP memtrace_%s %s\n# TYPE memtrace_%s %s\n", name, help, name, type);
}

static void print_findings(FILE *file, const struct metrics *metrics)
{
	print_header(file, "findings_total", "counter", "Findings, with their repeats.");
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
			for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
				uint64_t count = metrics->findings[kind][cause][severity];

				if (count || finding_is_possible(kind, cause, severity))
					(void)fprintf(file,
						      "memtrace_findings_total{kind=\"%s\",cause=\"%s\","
						      "severity=\"%s\"} %" PRIu64 "\n",
						      kind_name(kind), cause_name(cause),
						      severity_name(severity), count);
			}
}

/* The text is clean, so these two are all that the format needs escaped. */
static void print_label_after(FILE *file, char before, const char *name, const char *clean)
{
	(void)fprintf(file, "%c%s=\"", before, name);
	for (; *clean; clean++)
		(void)fprintf(file, *clean == '"' || *clean == '\\' ? "\\%c" : "%c", *clean);
	(void)fputc('"', file);
}

static void print_label(FILE *file, const char *name, const char *clean)
{
	print_label_after(file, ',', name, clean);
}

static void print_death_labels(FILE *file, const char *metric, const struct death_series *series)
{
	(void)fprintf(file, "memtrace_%s{kind=\"%s\",cause=\"%s\"", metric, kind_name(series->kind),
		      cause_name(series->cause));
	print_label(file, "workload", series->workload);
}

static void print_deaths(FILE *file, const struct deaths *deaths)
{
	print_header(file, "deaths_total", "counter", "Processes that died of a memory problem.");
	for (size_t i = 0; i < deaths->count; i++) {
		print_death_labels(file, "deaths_total", &deaths->series[i]);
		(void)fprintf(file, "} %" PRIu64 "\n", deaths->series[i].count);
	}
	print_header(file, "last_death_timestamp_seconds", "gauge", "When the latest of them died.");
	for (size_t i = 0; i < deaths->count; i++) {
		print_death_labels(file, "last_death_timestamp_seconds", &deaths->series[i]);
		(void)fprintf(file, "} %.3f\n", (double)deaths->series[i].last_ns / SECOND);
	}
}

static void print_death_limits(FILE *file, const struct deaths *deaths)
{
	const struct death_series *end = deaths->series + deaths->count;

	print_header(file, "last_death_info", "gauge",
		     "The limit of which the latest of them died, if it was one.");
	for (const struct death_series *series = deaths->series; series < end; series++) {
		if (series->limit == CAUSE_UNKNOWN)
			continue;
		print_death_labels(file, "last_death_info", series);
		(void)fprintf(file, ",limit=\"%s\"} 1\n", cause_name(series->limit));
	}
	print_header(file, "last_death_limit_bytes", "gauge", "The size of that limit.");
	for (const struct death_series *series = deaths->series; series < end; series++) {
		if (!series->limit_bytes)
			continue;
		print_death_labels(file, "last_death_limit_bytes", series);
		(void)fprintf(file, "} %" PRIu64 "\n", series->limit_bytes);
	}
}

static void print_nearest(FILE *file, const struct nearest *nearest)
{
	print_header(file, "limit_usage_ratio", "gauge",
		     "The share of a limit in use, for those nearest to it.");
	for (const struct nearest_to_limit *to = nearest->to; to < nearest->to + NEAREST_LIMITS; to++) {
		for (const struct nearest_series *series = to->series; series < to->series + to->count;
		     series++) {
			(void)fprintf(file, "memtrace_limit_usage_ratio{limit=\"%s\"", cause_name(to->limit));
			print_label(file, "comm", series->comm);
			print_label(file, "workload", series->workload);
			(void)fprintf(file, "} %.6f\n", (double)series->level / WHOLE_LEVEL);
		}
	}
}

static void print_cards(FILE *file, const struct gpu_cards *cards)
{
	print_header(file, "gpu_unrelated_faulters", "gauge",
		     "Unrelated programs that faulted on this GPU alone within a day.");
	for (size_t i = 0; cards && i < cards->count; i++) {
		(void)fprintf(file, "memtrace_gpu_unrelated_faulters{pci=\"%s\"", cards->card[i].pci);
		print_label(file, "uuid", cards->card[i].uuid);
		(void)fprintf(file, "} %u\n",
			      gpu_card_unrelated_faulters(cards, &cards->card[i], monotonic_ns()));
	}
}

static void print_card_gauge(FILE *file, const char *metric, const char *pci, const char *uuid)
{
	(void)fprintf(file, "memtrace_%s{pci=\"%s\"", metric, pci);
	print_label(file, "uuid", uuid);
}

static void print_gpu_holdings(FILE *file, const struct vitals *vitals)
{
	const struct gpu_holdings *holdings = &vitals->gpu_holdings;

	print_header(file, "gpu_memory_bytes", "gauge", "What each workload holds of a GPU's memory.");
	for (size_t i = 0; i < holdings->count; i++) {
		const struct gpu_holding *row = &holdings->each[i];
		const struct gpu_card *card = gpu_cards_find_uuid(vitals->cards, row->uuid);

		if (strcmp(row->uuid, GPU_MANAGED) == 0)
			continue;
		print_card_gauge(file, "gpu_memory_bytes", card ? card->pci : "", row->uuid);
		print_label(file, "workload", row->workload);
		(void)fprintf(file, "} %" PRIu64 "\n", row->bytes);
	}
	print_header(file, "gpu_managed_bytes", "gauge",
		     "Each workload's CUDA managed memory, on a GPU or not.");
	for (size_t i = 0; i < holdings->count; i++) {
		if (strcmp(holdings->each[i].uuid, GPU_MANAGED) != 0)
			continue;
		(void)fputs("memtrace_gpu_managed_bytes", file);
		print_label_after(file, '{', "workload", holdings->each[i].workload);
		(void)fprintf(file, "} %" PRIu64 "\n", holdings->each[i].bytes);
	}
}

static void print_card_memory(FILE *file, const struct gpu_cards *cards)
{
	static const char *const gauges[][2] = {
		{"gpu_memory_size_bytes", "A GPU's memory, according to NVML."},
		{"gpu_memory_unaccounted_bytes", "What is in use of it by no traced process."},
	};

	for (size_t gauge = 0; gauge < ARRAY_SIZE(gauges); gauge++) {
		print_header(file, gauges[gauge][0], "gauge", gauges[gauge][1]);
		for (size_t i = 0; cards && i < cards->count; i++) {
			const struct card_memory *memory = &cards->card[i].memory;

			if (!memory->size)
				continue;
			print_card_gauge(file, gauges[gauge][0], cards->card[i].pci, cards->card[i].uuid);
			(void)fprintf(file, "} %" PRIu64 "\n",
				      gauge ? memory->unlisted + memory->untraced : memory->size);
		}
	}
}

/* A PCI address is made of hex digits, colons and a dot, so it needs no escaping. */
static void print_xids(FILE *file, const struct metrics *metrics)
{
	const struct xid_series *end = metrics->xids + metrics->xid_count;

	print_header(file, "xid_errors_total", "counter", "NVIDIA Xids.");
	for (const struct xid_series *series = metrics->xids; series < end; series++)
		(void)fprintf(file, "memtrace_xid_errors_total{pci=\"%s\",xid=\"%u\"} %" PRIu64 "\n",
			      series->pci, series->xid, series->count);
	print_header(file, "xid_last_timestamp_seconds", "gauge", "When each Xid last came.");
	for (const struct xid_series *series = metrics->xids; series < end; series++)
		(void)fprintf(file, "memtrace_xid_last_timestamp_seconds{pci=\"%s\",xid=\"%u\"} %.3f\n",
			      series->pci, series->xid, (double)series->last_ns / SECOND);
}

static void print_managed_memory(FILE *file, const struct vitals *vitals)
{
	const __u64 *counts = vitals->counters.managed;

	print_header(file, "gpu_managed_faults_total", "counter",
		     "Faults in CUDA managed memory that UVM serviced.");
	(void)fprintf(file, "memtrace_gpu_managed_faults_total{processor=\"cpu\"} %llu\n",
		      counts[MANAGED_CPU_FAULT]);
	(void)fprintf(file, "memtrace_gpu_managed_faults_total{processor=\"gpu\"} %llu\n",
		      counts[MANAGED_GPU_FAULT]);
	print_header(file, "gpu_managed_evictions_total", "counter",
		     "Blocks of managed memory evicted from a GPU.");
	(void)fprintf(file, "memtrace_gpu_managed_evictions_total %llu\n", counts[MANAGED_EVICTION]);
}

static void print_activity(FILE *file, const struct vitals *vitals)
{
	static const char *const results[] = {"ok", "failed"};

	print_header(file, "mapping_calls_total", "counter", "Mapping calls by traced processes.");
	for (enum call call = CALL_MMAP; call < CALL_COUNT; call++)
		for (size_t result = 0; result < ARRAY_SIZE(results); result++)
			(void)fprintf(file, "memtrace_mapping_calls_total{call=\"%s\",result=\"%s\"} %llu\n",
				      call_name(call), results[result], vitals->counters.calls[call][result]);
	print_header(file, "page_faults_total", "counter", "Page faults of traced processes.");
	(void)fprintf(file, "memtrace_page_faults_total{type=\"minor\"} %" PRIu64 "\n", vitals->faults.minor);
	(void)fprintf(file, "memtrace_page_faults_total{type=\"major\"} %" PRIu64 "\n", vitals->faults.major);
}

static void print_health(FILE *file, const struct vitals *vitals)
{
	print_header(file, "events_lost_total", "counter",
		     "Records and output dropped under load, and kernel log lines missed.");
	(void)fprintf(file, "memtrace_events_lost_total %llu\n", vitals->counters.lost);
	print_header(file, "probe_attached", "gauge",
		     "Whether each probe that has work to do here is attached.");
	for (size_t i = 0; i < vitals->hook_count; i++)
		if (vitals->hooks[i].wanted)
			(void)fprintf(file, "memtrace_probe_attached{probe=\"%s\"} %d\n",
				      vitals->hooks[i].name, vitals->hooks[i].attached);
	print_header(file, "build_info", "gauge", "The version of memtrace.");
	(void)fprintf(file, "memtrace_build_info{version=\"%s\"} 1\n", MEMTRACE_VERSION);
}

void prometheus_print_lasting(FILE *file, const struct metrics *metrics)
{
	print_deaths(file, &metrics->deaths);
	print_death_limits(file, &metrics->deaths);
	print_xids(file, metrics);
}

void prometheus_print(FILE *file, const struct metrics *metrics, const struct vitals *vitals)
{
	print_findings(file, metrics);
	prometheus_print_lasting(file, metrics);
	print_nearest(file, &vitals->nearest);
	print_cards(file, vitals->cards);
	print_gpu_holdings(file, vitals);
	print_card_memory(file, vitals->cards);
	print_managed_memory(file, vitals);
	print_activity(file, vitals);
	print_health(file, vitals);
}
