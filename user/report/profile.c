/* Each process is counted once, at its gravest moment, and all in the unit of the gravest incident. */
#include "user/report/profile.h"

#include "user/words/labels.h"

#define KEPT_BYTES "kept bytes"

struct wanted {
	const struct incident *incident;
	const char *unit; /* NULL for any */
};

/* NULL if it has nothing in that unit. */
static const struct sites *sites_in(const struct finding *finding, const char *unit)
{
	if (has_keepers(finding, NULL) && (!unit || strcmp(unit, KEPT_BYTES) == 0))
		return &finding->keepers.sites;
	return has_holders(finding, NULL) &&
			       (!unit || strcmp(unit, unit_name(finding_holders(finding)->resource)) == 0)
		       ? finding_holders(finding)
		       : NULL;
}

static bool is_wanted(const struct finding *finding, const void *context)
{
	const struct wanted *wanted = context;

	return process_hash(finding) == wanted->incident->process_hash && sites_in(finding, wanted->unit);
}

static const struct finding *pick(const struct incident *incident, const char *unit)
{
	return incident_pick(incident, is_wanted, &(struct wanted){incident, unit});
}

/* Who kept memory at the end says more than who held it at a mere notice. */
static const char *unit_of(const struct incident *incident)
{
	const struct finding *finding = pick(incident, NULL);

	if (!finding)
		return NULL;
	return has_keepers(finding, NULL) ||
			       (incident->gravity < GRAVITY_WARNING && pick(incident, KEPT_BYTES))
		       ? KEPT_BYTES
		       : unit_name(finding_holders(finding)->resource);
}

/* A process that outlives one run is in the next as well, and files that were joined can overlap. */
static bool is_same_process(const struct incident *a, const struct incident *b)
{
	return a->process_hash == b->process_hash && a->run != b->run &&
	       (!incident_has_ended(a->run < b->run ? a : b) ||
		incident_lead(a)->wall_ns == incident_lead(b)->wall_ns);
}

static bool was_counted(const struct saved_trace *trace, size_t index, const char *unit)
{
	for (size_t i = 0; i < index; i++)
		if (is_same_process(trace->incidents[i], trace->incidents[index]) &&
		    pick(trace->incidents[i], unit))
			return true;
	return false;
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

struct profile *profile_of(const struct saved_trace *trace, const char *name, const char *option)
{
	const char *unit = NULL;
	uint64_t other_units = 0;

	for (size_t i = 0; i < trace->incident_count && !unit; i++)
		unit = unit_of(trace->incidents[i]);
	if (!unit) {
		complain("%s has no sites, as from explain or at light detail; trace with --detail full",
			 name);
		return NULL;
	}

	struct profile *profile = must_calloc(1, sizeof(*profile));

	profile->unit = unit;
	for (size_t i = 0; i < trace->incident_count; i++) {
		const struct finding *finding = pick(trace->incidents[i], unit);

		if (!finding)
			other_units += pick(trace->incidents[i], NULL) != NULL;
		else if (!was_counted(trace, i, unit))
			profile->processes[profile->count++] =
				(struct profiled){finding, sites_in(finding, unit)};
	}
	if (other_units)
		complain("these stacks count %s, and leave out %s process%s measured otherwise; for one of "
			 "those, run: jq -c 'select(.process.pid == PID)' FILE | memtrace report %s -",
			 unit, COUNT(other_units), other_units == 1 ? "" : "es", option);
	tell_what_is_missing(trace, name);
	return profile;
}
