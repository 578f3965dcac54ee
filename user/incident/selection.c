#include "user/incident/selection.h"

#include <fnmatch.h>
#include <time.h>

#include "user/base/date.h"

#define SHORT_CONTAINER_ID 12

static bool is_of_workload(const struct finding *finding, const char *pattern)
{
	const struct workload *workload = &finding->workload;
	char label[WORKLOAD_LABEL_SIZE], service[sizeof(workload->unit)], short_id[SHORT_CONTAINER_ID + 1];
	const char *const names[] = {label,
				     workload->unit,
				     service,
				     workload->names.container,
				     workload->names.pod,
				     workload->container_id,
				     short_id,
				     finding->process.comm};

	workload_label(workload, label);
	set_text(short_id, "%.*s", SHORT_CONTAINER_ID, workload->container_id);
	set_text(service, "%.*s",
		 (int)(ends_with(workload->unit, ".service") ? strlen(workload->unit) - strlen(".service")
							     : 0),
		 workload->unit);
	/* A unit's name can have backslashes. */
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] &&
		    (strcmp(pattern, names[i]) == 0 || fnmatch(pattern, names[i], FNM_NOESCAPE) == 0))
			return true;
	return false;
}

static bool has_id(const struct finding *finding, const char *id)
{
	uint64_t pid;

	return strcmp(finding->id, id) == 0 ||
	       (parse_number(id, 1, INT32_MAX, &pid) && finding->process.pid == pid);
}

static bool fits(const struct finding *finding, const void *context)
{
	const struct selection *selection = context;

	if (finding->kind == KIND_SUMMARY || finding->wall_ns < selection->since_ns ||
	    (selection->workload && !is_of_workload(finding, selection->workload)) ||
	    (selection->kind && !fact_is(finding, "kind", selection->kind)))
		return false;
	return selection->id ? has_id(finding, selection->id)
			     : selection->with_notices || finding->severity > SEVERITY_NOTICE ||
				       finding_is_from_log(finding);
}

const struct finding *selected_finding(const struct selection *selection, const struct incident *incident)
{
	return incident_pick(incident, fits, selection);
}

static bool parse_local_date(const char *text, uint64_t now_ns, uint64_t *wall_ns)
{
	static const char *const forms[] = {"%F %T", "%FT%T", "%F %R", "%FT%R",	   "%F",
					    "%T",    "%R",    "today", "yesterday"};
	time_t now = (time_t)(now_ns / SECOND), then;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct tm parts;

		if (!localtime_r(&now, &parts))
			return false;
		parts.tm_hour = parts.tm_min = parts.tm_sec = 0;

		const char *end = strptime(text, forms[i], &parts);

		if (!end || *end)
			continue;
		parts.tm_mday -= strcmp(forms[i], "yesterday") == 0;
		parts.tm_isdst = -1;
		then = mktime(&parts);
		*wall_ns = (uint64_t)then * SECOND;
		return then >= 0 && then < (time_t)(UINT64_MAX / SECOND);
	}
	return false;
}

bool parse_since(const char *text, uint64_t now_ns, uint64_t *wall_ns)
{
	char span[32];
	uint64_t span_ns;

	/* journalctl writes "-2h" and "2h ago". */
	set_text(span, "%.*s",
		 (int)(strlen(text) - (*text == '-') - (ends_with(text, " ago") ? strlen(" ago") : 0)),
		 text + (*text == '-'));
	if (!parse_duration(span, &span_ns))
		return parse_date(text, wall_ns) || parse_local_date(text, now_ns, wall_ns);
	*wall_ns = subtract_capped(now_ns, span_ns);
	return true;
}
