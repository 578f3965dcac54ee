#include "user/incident/incident.h"

/* A cause can be in two incidents: its own process's, and that of one that died of it. */
struct kept {
	struct finding finding;
	unsigned references;
	size_t bytes;
};

static struct finding *keep(struct finding *finding)
{
	((struct kept *)finding)->references++;
	return finding;
}

/* NOLINTNEXTLINE(misc-no-recursion): a finding that is a cause has none */
static void let_go(struct finding *finding)
{
	if (!finding || --((struct kept *)finding)->references)
		return;
	let_go(finding->caused_by);
	finding_release(finding);
	free(finding);
}

enum gravity gravity_of(const struct finding *finding)
{
	if (finding->kind == KIND_SUMMARY)
		return GRAVITY_NONE;
	return GRAVITY_NOTICE + finding->severity +
	       (finding->severity == SEVERITY_CRITICAL && kind_table[finding->kind].is_death);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = hash_mix(hash + 1, (unsigned char)*text);
	while (*text++);
	return hash;
}

uint64_t process_hash(const struct finding *finding)
{
	const struct identity *process = &finding->process;
	uint64_t hash = hash_text(
		hash_text(hash_mix(process->pid, (uint64_t)process->host_pid << 32), finding->place.host),
		process->exe ?: "");

	return process->pid ? hash : hash_text(hash, fact_text(finding, "evidence.pci"));
}

void incident_free(struct incident *incident)
{
	if (!incident)
		return;
	for (size_t i = 0; i < incident->finding_count; i++)
		let_go(incident->findings[i]);
	let_go(incident->summary);
	free(incident);
}

void saved_trace_free(struct saved_trace **trace)
{
	for (size_t i = 0; *trace && i < (*trace)->incident_count; i++)
		incident_free((*trace)->incidents[i]);
	free(*trace);
	*trace = NULL;
}

const struct finding *incident_lead(const struct incident *incident)
{
	for (size_t i = incident->finding_count; i--;)
		if (gravity_of(incident->findings[i]) == incident->gravity)
			return incident->findings[i];
	return incident->summary;
}

static struct finding *finding_by_id(const struct incident *incident, const char *id)
{
	for (size_t i = incident->finding_count; id[0] && i--;)
		if (strcmp(incident->findings[i]->id, id) == 0)
			return incident->findings[i];
	return NULL;
}

const struct finding *incident_cause(const struct incident *incident, const struct finding *finding)
{
	const struct finding *cause = finding_by_id(incident, finding->cause_id);

	return cause == finding ? NULL : cause;
}

const struct finding *incident_pick(const struct incident *incident, saved_test *passes, const void *context)
{
	const struct finding *lead = incident_lead(incident), *cause = incident_cause(incident, lead);

	if (passes(lead, context))
		return lead;
	if (cause && passes(cause, context))
		return cause;
	for (unsigned gravity = GRAVITY_DEATH; gravity >= GRAVITY_NOTICE; gravity--)
		for (size_t i = incident->finding_count; i--;)
			if (gravity_of(incident->findings[i]) == gravity &&
			    passes(incident->findings[i], context))
				return incident->findings[i];
	return incident->summary && passes(incident->summary, context) ? incident->summary : NULL;
}

static struct incident *incident_with(const struct saved_trace *trace, const char *id)
{
	for (size_t i = trace->incident_count; id[0] && i--;)
		if (finding_by_id(trace->incidents[i], id))
			return trace->incidents[i];
	return NULL;
}

/* Without a status, it is from SIGUSR1 or the end of the trace. */
static bool tells_of_end(const struct finding *summary)
{
	return has_fact(summary, "signal") || has_fact(summary, "exit_code");
}

bool incident_has_ended(const struct incident *incident)
{
	return incident->gravity == GRAVITY_DEATH || tells_of_end(incident->summary);
}

/* A pid is used again, so what comes after a process's end is another's. */
static bool can_join(const struct incident *incident, const struct finding *finding)
{
	const struct finding *last =
		incident->gravity == GRAVITY_DEATH ? incident_lead(incident) : incident->summary;

	if (gravity_of(finding) == GRAVITY_NONE)
		return !tells_of_end(incident->summary);
	return !incident_has_ended(incident) ||
	       (gravity_of(finding) != GRAVITY_DEATH && finding->wall_ns <= last->wall_ns);
}

static struct incident *incident_for(struct saved_trace *trace, const struct finding *finding,
				     struct incident *of_cause)
{
	/* A log can span months and boots, so there a pid alone ties nothing together. */
	bool from_log = finding_is_from_log(finding);
	uint64_t hash = process_hash(finding);

	if (from_log && of_cause && of_cause->gravity != GRAVITY_DEATH)
		return of_cause;
	for (size_t i = trace->incident_count; !from_log && i--;) {
		struct incident *incident = trace->incidents[i];

		if (incident->run == trace->runs && incident->process_hash == hash &&
		    can_join(incident, finding))
			return incident;
	}

	struct incident *incident = must_calloc(1, sizeof(*incident));

	incident->order = trace->incidents_begun++;
	incident->run = trace->runs;
	incident->process_hash = hash;
	incident->recording = trace->recording;
	return trace->incidents[trace->incident_count++] = incident;
}

/* The least grave goes, and of equals the oldest. */
static void drop_finding(struct incident *incident, const struct finding *spared)
{
	size_t least = incident->findings[0] == spared;

	for (size_t i = least + 1; i < incident->finding_count; i++)
		if (incident->findings[i] != spared &&
		    gravity_of(incident->findings[i]) < gravity_of(incident->findings[least]))
			least = i;
	let_go(incident->findings[least]);
	for (incident->finding_count--; least < incident->finding_count; least++)
		incident->findings[least] = incident->findings[least + 1];
	incident->findings_left_out++;
}

static void append_finding(struct incident *incident, struct finding *finding, const struct finding *cause)
{
	if (incident->finding_count == SAVED_MAX_CHAIN)
		drop_finding(incident, cause);
	incident->findings[incident->finding_count++] = keep(finding);
	incident->gravity = larger(incident->gravity, gravity_of(finding));
}

static size_t bytes_of(const struct finding *finding)
{
	return finding ? ((const struct kept *)finding)->bytes : 0;
}

static void weigh(struct saved_trace *trace, struct incident *incident)
{
	trace->kept_bytes -= incident->kept_bytes;
	incident->kept_bytes = bytes_of(incident->summary);
	for (size_t i = 0; i < incident->finding_count; i++)
		incident->kept_bytes += bytes_of(incident->findings[i]);
	trace->kept_bytes += incident->kept_bytes;
}

static void drop_incident(struct saved_trace *trace)
{
	size_t least = 0;

	for (size_t i = 1; i < trace->incident_count && !trace->take; i++)
		if (trace->incidents[i]->gravity < trace->incidents[least]->gravity)
			least = i;
	trace->left_out[trace->incidents[least]->gravity]++;
	trace->kept_bytes -= trace->incidents[least]->kept_bytes;
	if (trace->take)
		trace->take(trace->incidents[least], trace->taker_context);
	else
		incident_free(trace->incidents[least]);
	for (trace->incident_count--; least < trace->incident_count; least++)
		trace->incidents[least] = trace->incidents[least + 1];
}

static void add_to_incident(struct saved_trace *trace, struct finding *finding)
{
	struct incident *of_cause = incident_with(trace, finding->cause_id);
	struct finding *cause = of_cause ? finding_by_id(of_cause, finding->cause_id) : NULL;
	struct incident *incident = incident_for(trace, finding, of_cause);

	if (cause && !cause->caused_by)
		finding->caused_by = keep(cause);
	/* A death's sites count whatever its cause ran out of. */
	if (cause)
		finding->sites.resource = cause->sites.resource;
	if (gravity_of(finding) == GRAVITY_NONE) {
		let_go(incident->summary);
		incident->summary = keep(finding);
	} else {
		if (cause && gravity_of(cause) != GRAVITY_DEATH && !finding_by_id(incident, cause->id))
			append_finding(incident, cause, NULL);
		append_finding(incident, finding, cause);
	}
	weigh(trace, incident);
	while (trace->incident_count > SAVED_MAX_INCIDENTS ||
	       (trace->incident_count > 1 && trace->kept_bytes > SAVED_MAX_KEPT_BYTES))
		drop_incident(trace);
}

void saved_trace_begin(struct saved_trace *trace, const struct recording *recording)
{
	trace->unfinished_runs += trace->in_run;
	trace->in_run = true;
	trace->runs++;
	trace->recording = *recording;
}

void saved_trace_add(struct saved_trace *trace, const struct finding *finding, size_t bytes)
{
	struct kept *kept = must_calloc(1, sizeof(*kept));

	*kept = (struct kept){*finding, 1, sizeof(*kept) + bytes};
	if (!trace->in_run || (trace->recording.is_live && finding_is_from_log(finding)))
		saved_trace_begin(trace, &(struct recording){0});
	add_to_incident(trace, &kept->finding);
	let_go(&kept->finding);
}

void saved_trace_repeat(struct saved_trace *trace, const char *id, uint64_t count)
{
	struct incident *incident = incident_with(trace, id);
	struct finding *finding = incident ? finding_by_id(incident, id) : NULL;

	if (finding)
		finding->count = larger(finding->count, count);
}

void saved_trace_end(struct saved_trace *trace, uint64_t lost, uint64_t log_lines)
{
	if (!trace->in_run)
		saved_trace_begin(trace, &(struct recording){0});
	trace->in_run = false;
	trace->lost = add_capped(trace->lost, lost);
	trace->log_lines = add_capped(trace->log_lines, log_lines);
}

/* Healthy processes go by their growth, and then by their size. */
static int gravest_first(const void *left, const void *right)
{
	const struct incident *a = *(struct incident *const *)left, *b = *(struct incident *const *)right;
	uint64_t peak_a = fact_number(a->summary, "peak_rss_bytes");
	uint64_t peak_b = fact_number(b->summary, "peak_rss_bytes");

	if (a->gravity != b->gravity)
		return a->gravity > b->gravity ? -1 : 1;
	if (a->gravity == GRAVITY_NONE && notable_growth(a->summary) != notable_growth(b->summary))
		return notable_growth(a->summary) > notable_growth(b->summary) ? -1 : 1;
	if (a->gravity == GRAVITY_NONE && peak_a != peak_b)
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

static int earliest_first(const void *left, const void *right)
{
	const struct incident *a = *(struct incident *const *)left, *b = *(struct incident *const *)right;

	if (incident_time(a) != incident_time(b))
		return incident_time(a) < incident_time(b) ? -1 : 1;
	return a->order < b->order ? -1 : a->order > b->order;
}

void saved_trace_hand_over(struct saved_trace *trace)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	qsort(trace->incidents, trace->incident_count, sizeof(trace->incidents[0]), earliest_first);
	for (size_t i = 0; i < trace->incident_count; i++)
		trace->take(trace->incidents[i], trace->taker_context);
	trace->incident_count = trace->kept_bytes = 0;
}

struct saved_trace *saved_trace_of(struct incident *incident)
{
	struct saved_trace *trace = must_calloc(1, sizeof(*trace));

	trace->incidents[trace->incident_count++] = incident;
	trace->recording = incident->recording;
	trace->runs = 1;
	return trace;
}
