#include "user/incident/saved_trace.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/units.h"

static void incident_free(struct incident *incident)
{
	for (size_t i = 0; i < incident->finding_count; i++)
		saved_record_unref(incident->findings[i]);
	saved_record_unref(incident->ready);
	saved_record_unref(incident->summary);
	free(incident);
}

void saved_trace_free(struct saved_trace **trace)
{
	for (size_t i = 0; *trace && i < (*trace)->incident_count; i++)
		incident_free((*trace)->incidents[i]);
	for (size_t i = 0; *trace && i < (*trace)->ready_count; i++)
		saved_record_unref((*trace)->readies[i]);
	free(*trace);
	*trace = NULL;
}

const struct saved_record *incident_lead(const struct incident *incident)
{
	for (size_t i = incident->finding_count; i--;)
		if (incident->findings[i]->severity == incident->severity)
			return incident->findings[i];
	return incident->summary;
}

static struct saved_record *finding_by_id(const struct incident *incident, uint64_t id_hash)
{
	for (size_t i = incident->finding_count; id_hash && i--;)
		if (incident->findings[i]->id_hash == id_hash)
			return incident->findings[i];
	return NULL;
}

static uint64_t cause_hash(const struct saved_record *finding)
{
	return saved_field(finding, "caused_by") ? saved_hash(0, saved_text(finding, "caused_by")) : 0;
}

const struct saved_record *incident_cause(const struct incident *incident, const struct saved_record *finding)
{
	const struct saved_record *cause = finding_by_id(incident, cause_hash(finding));

	return cause == finding ? NULL : cause;
}

const struct saved_record *incident_pick(const struct incident *incident, saved_test *passes,
					 const void *context)
{
	const struct saved_record *lead = incident_lead(incident), *cause = incident_cause(incident, lead);

	if (passes(lead, context))
		return lead;
	if (cause && passes(cause, context))
		return cause;
	for (unsigned severity = SAVED_DEATH; severity >= SAVED_NOTICE; severity--)
		for (size_t i = incident->finding_count; i--;)
			if (incident->findings[i]->severity == severity &&
			    passes(incident->findings[i], context))
				return incident->findings[i];
	return incident->summary && passes(incident->summary, context) ? incident->summary : NULL;
}

static struct incident *incident_with(const struct saved_trace *trace, uint64_t id_hash)
{
	for (size_t i = trace->incident_count; id_hash && i--;)
		if (finding_by_id(trace->incidents[i], id_hash))
			return trace->incidents[i];
	return NULL;
}

/* Without a status, it is from SIGUSR1 or the end of the trace. */
static bool tells_of_end(const struct saved_record *summary)
{
	return saved_field(summary, "signal") || saved_field(summary, "exit_code");
}

bool incident_has_ended(const struct incident *incident)
{
	return incident->severity == SAVED_DEATH || tells_of_end(incident->summary);
}

/* A pid is used again, so what comes after a process's end is another's. */
static bool can_join(const struct incident *incident, const struct saved_record *record)
{
	const struct saved_record *last =
		incident->severity == SAVED_DEATH ? incident_lead(incident) : incident->summary;

	if (record->severity == SAVED_NO_FINDING)
		return !tells_of_end(incident->summary);
	return !incident_has_ended(incident) ||
	       (record->severity != SAVED_DEATH && record->time_ns <= last->time_ns);
}

static struct incident *incident_for(struct saved_trace *trace, const struct saved_record *record,
				     struct incident *of_cause)
{
	/* A log can span months and boots, so there a pid alone ties nothing together. */
	bool from_log = saved_is_from_log(record);

	if (from_log && of_cause && of_cause->severity != SAVED_DEATH)
		return of_cause;
	for (size_t i = trace->incident_count; !from_log && i--;) {
		struct incident *incident = trace->incidents[i];

		if (incident->run == trace->runs && incident->process_hash == record->process_hash &&
		    can_join(incident, record))
			return incident;
	}

	struct incident *incident = must_calloc(1, sizeof(*incident));

	incident->order = trace->incidents_begun++;
	incident->run = trace->runs;
	incident->process_hash = record->process_hash;
	incident->ready = saved_record_ref(trace->ready);
	return trace->incidents[trace->incident_count++] = incident;
}

/* The least grave goes, and of equals the oldest. */
static void drop_finding(struct incident *incident, const struct saved_record *spared)
{
	size_t least = incident->findings[0] == spared;

	for (size_t i = least + 1; i < incident->finding_count; i++)
		if (incident->findings[i] != spared &&
		    incident->findings[i]->severity < incident->findings[least]->severity)
			least = i;
	saved_record_unref(incident->findings[least]);
	for (incident->finding_count--; least < incident->finding_count; least++)
		incident->findings[least] = incident->findings[least + 1];
	incident->findings_left_out++;
}

static void append_finding(struct incident *incident, struct saved_record *finding,
			   const struct saved_record *cause)
{
	if (incident->finding_count == SAVED_MAX_CHAIN)
		drop_finding(incident, cause);
	incident->findings[incident->finding_count++] = saved_record_ref(finding);
	incident->severity = larger(incident->severity, finding->severity);
}

static void weigh(struct saved_trace *trace, struct incident *incident)
{
	trace->kept_bytes -= incident->kept_bytes;
	incident->kept_bytes = (incident->summary ? incident->summary->line_bytes : 0) +
			       (incident->ready ? incident->ready->line_bytes : 0);
	for (size_t i = 0; i < incident->finding_count; i++)
		incident->kept_bytes += incident->findings[i]->line_bytes;
	trace->kept_bytes += incident->kept_bytes;
}

static void drop_incident(struct saved_trace *trace)
{
	size_t least = 0;

	for (size_t i = 1; i < trace->incident_count; i++)
		if (trace->incidents[i]->severity < trace->incidents[least]->severity)
			least = i;
	trace->left_out[trace->incidents[least]->severity]++;
	trace->kept_bytes -= trace->incidents[least]->kept_bytes;
	incident_free(trace->incidents[least]);
	for (trace->incident_count--; least < trace->incident_count; least++)
		trace->incidents[least] = trace->incidents[least + 1];
}

static void add_to_incident(struct saved_trace *trace, struct saved_record *record)
{
	struct incident *of_cause = incident_with(trace, cause_hash(record));
	struct saved_record *cause = of_cause ? finding_by_id(of_cause, cause_hash(record)) : NULL;
	struct incident *incident = incident_for(trace, record, of_cause);

	/* A death's sites count whatever its cause ran out of. */
	if (cause && !record->sites_of_layout)
		record->unit = cause->unit;
	if (record->severity == SAVED_NO_FINDING) {
		saved_record_unref(incident->summary);
		incident->summary = saved_record_ref(record);
	} else {
		if (cause && cause->severity != SAVED_DEATH && !finding_by_id(incident, cause->id_hash))
			append_finding(incident, cause, NULL);
		append_finding(incident, record, cause);
	}
	weigh(trace, incident);
	while (trace->incident_count > SAVED_MAX_INCIDENTS ||
	       (trace->incident_count > 1 && trace->kept_bytes > SAVED_MAX_KEPT_BYTES))
		drop_incident(trace);
}

static void add_repeat(struct saved_trace *trace, const struct saved_record *repeat)
{
	struct incident *incident = incident_with(trace, repeat->id_hash);
	struct saved_record *finding = incident ? finding_by_id(incident, repeat->id_hash) : NULL;

	if (finding)
		finding->count = larger(finding->count, repeat->count);
}

/* explain's runs have no first line. */
static void begin_run(struct saved_trace *trace, struct saved_record *ready)
{
	trace->unfinished_runs += trace->in_run;
	trace->in_run = true;
	trace->runs++;
	trace->ready = ready;
	if (!ready)
		return;
	if (trace->ready_count == SAVED_MAX_RUNS) {
		saved_record_unref(trace->readies[0]);
		trace->ready_count--;
		for (size_t i = 0; i < trace->ready_count; i++)
			trace->readies[i] = trace->readies[i + 1];
	}
	trace->readies[trace->ready_count++] = saved_record_ref(ready);
}

void saved_trace_add(struct saved_trace *trace, struct saved_record *record)
{
	bool of_process = record->severity != SAVED_NO_FINDING || saved_is(record, "type", "process");
	bool ends = saved_is(record, "type", "end");

	if (saved_is(record, "type", "ready"))
		begin_run(trace, record);
	else if ((of_process || ends) && (!trace->in_run || (trace->ready && saved_is_from_log(record))))
		begin_run(trace, NULL);
	if (of_process) {
		add_to_incident(trace, record);
	} else if (saved_is(record, "type", "repeat")) {
		add_repeat(trace, record);
	} else if (ends) {
		trace->in_run = false;
		trace->lost = add_capped(trace->lost, saved_number(record, "lost"));
		trace->log_lines = add_capped(trace->log_lines, saved_number(record, "lines"));
	}
}

/* Healthy processes go by their size. */
static int gravest_first(const void *left, const void *right)
{
	const struct incident *a = *(struct incident *const *)left, *b = *(struct incident *const *)right;
	uint64_t peak_a = saved_number(a->summary, "peak_rss_bytes");
	uint64_t peak_b = saved_number(b->summary, "peak_rss_bytes");

	if (a->severity != b->severity)
		return a->severity > b->severity ? -1 : 1;
	if (a->severity == SAVED_NO_FINDING && peak_a != peak_b)
		return peak_a > peak_b ? -1 : 1;
	return a->order < b->order ? -1 : a->order > b->order;
}

void saved_trace_finish(struct saved_trace *trace)
{
	trace->unfinished_runs += trace->in_run;
	trace->in_run = false;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	qsort(trace->incidents, trace->incident_count, sizeof(trace->incidents[0]), gravest_first);
}
