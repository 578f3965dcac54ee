/* Each process is counted once, at its gravest moment, and all in the unit of the gravest incident. */
#include "user/report/report.h"

#include "user/base/file.h"
#include "user/words/labels.h"

struct wanted {
	const struct incident *incident;
	const struct finding *model; /* whose unit it must have; NULL for any */
};

static bool is_wanted(const struct finding *finding, const void *context)
{
	const struct wanted *wanted = context;

	return process_hash(finding) == wanted->incident->process_hash && has_holders(finding, NULL) &&
	       (!wanted->model ||
		finding_holders(finding)->resource == finding_holders(wanted->model)->resource);
}

static const struct finding *holders_of(const struct incident *incident, const struct finding *model)
{
	return incident_pick(incident, is_wanted, &(struct wanted){incident, model});
}

/* A process that outlives one run is in the next as well, and files that were joined can overlap. */
static bool is_same_process(const struct incident *a, const struct incident *b)
{
	return a->process_hash == b->process_hash && a->run != b->run &&
	       (!incident_has_ended(a->run < b->run ? a : b) ||
		incident_lead(a)->wall_ns == incident_lead(b)->wall_ns);
}

static bool was_counted(const struct saved_trace *trace, size_t index, const struct finding *model)
{
	for (size_t i = 0; i < index; i++)
		if (is_same_process(trace->incidents[i], trace->incidents[index]) &&
		    holders_of(trace->incidents[i], model))
			return true;
	return false;
}

/* Tools split at semicolons, and take a number after a space for a second count. */
static void put_frame(FILE *out, const char *text)
{
	(void)fputc(';', out);
	for (; *text; text++) {
		bool before_number = *text == ' ' && !text[1 + strspn(text + 1, "0123456789. ")];

		(void)fputc(*text == ';' ? ':' : before_number ? '_' : *text, out);
	}
}

static void put_sites(FILE *out, const struct finding *finding)
{
	const struct sites *holders = finding_holders(finding);

	for_each_site(site, holders) {
		if (!site_amount(holders, site))
			continue;
		(void)fputs(unit_name(holders->resource), out);
		put_frame(out, process_label(finding).text);
		for (size_t level = 0; level < site_levels(site); level++)
			put_frame(out, site_level_label(site, level).text);
		(void)fprintf(out, " %" PRIu64 "\n", site_amount(holders, site));
	}
}

static void tell_what_is_missing(const struct saved_trace *trace, const char *name)
{
	uint64_t lines = trace->unreadable_lines + trace->long_lines + trace->newer_lines + trace->cut;
	uint64_t processes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(trace->left_out); i++)
		processes += trace->left_out[i];
	if (lines)
		complain("%s line%s of %s could not be read, so sites may be missing", COUNT(lines),
			 plural(lines), name);
	if (processes)
		complain("%s has too many processes, and the least grave %s are left out; pick some with jq",
			 name, COUNT(processes));
}

char *folded_stacks(const struct saved_trace *trace, const char *name)
{
	const struct finding *model = NULL;
	uint64_t other_units = 0;
	char *text = NULL;

	for (size_t i = 0; i < trace->incident_count && !model; i++)
		model = holders_of(trace->incidents[i], NULL);
	if (!model) {
		complain("%s has no sites, as from explain or at light detail; trace with --detail full",
			 name);
		return NULL;
	}

	FILE *out = text_stream_open(&text);

	for (size_t i = 0; i < trace->incident_count; i++) {
		const struct finding *finding = holders_of(trace->incidents[i], model);

		if (!finding)
			other_units += holders_of(trace->incidents[i], NULL) != NULL;
		else if (!was_counted(trace, i, model))
			put_sites(out, finding);
	}
	text_stream_close(out);
	if (other_units)
		complain("these stacks count %s, and leave out %s process%s measured otherwise; for one of "
			 "those, run: jq -c 'select(.process.pid == PID)' FILE | memtrace report --folded -",
			 unit_name(finding_holders(model)->resource), COUNT(other_units),
			 other_units == 1 ? "" : "es");
	tell_what_is_missing(trace, name);
	return text;
}
