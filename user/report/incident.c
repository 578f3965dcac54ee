/* One incident: its verdict, the pictures that its data allows, and the evidence. */
#include "user/report/parts.h"

const char *severity_class(enum saved_severity severity)
{
	return severity >= SAVED_CRITICAL ? "bad" : severity == SAVED_WARNING ? "warn" : "calm";
}

void html_badge(FILE *out, const struct saved_record *record)
{
	static const char *const words[] = {
		[SAVED_NO_FINDING] = "No finding", [SAVED_NOTICE] = "Notice", [SAVED_WARNING] = "Warning",
		[SAVED_CRITICAL] = "Critical",	   [SAVED_DEATH] = "Died",
	};

	markup(out, "<span class='badge %s'>%s</span>", severity_class(record->severity),
	       words[record->severity]);
}

void html_moment(FILE *out, const struct incident *incident, const struct saved_record *record)
{
	const struct saved_record *lead = incident_lead(incident);

	if (record == lead)
		return;
	if (record->process_hash != lead->process_hash)
		markup(out, " This is of %s.", process_label(record).text);
	if (record == incident->summary)
		markup(out, " As it was when the process or the trace ended.");
	else if (record->time_ns && lead->time_ns)
		markup(out, " As it was %s %s the verdict.",
		       DURATION(larger(record->time_ns, lead->time_ns) -
				smaller(record->time_ns, lead->time_ns)),
		       record->time_ns > lead->time_ns ? "after" : "before");
}

static const char *why_absent(const struct incident *incident)
{
	const struct saved_record *lead = incident_lead(incident);

	if (saved_is_from_log(lead))
		return "A kernel log does not record that; a live trace does.";
	if (saved_is(lead, "rationed", "true"))
		return "Findings came so fast that memtrace left their pictures out, to keep up.";
	if (lead->severity < SAVED_WARNING)
		return "History and layout are recorded when something goes wrong.";
	if (incident->ready && !saved_is(incident->ready, "detail", "full"))
		return "It was not recorded at full detail; --detail full records more.";
	return "";
}

void html_incident(FILE *out, const struct incident *incident, size_t number)
{
	char absent[128] = "";

	markup(out, "<article id='incident-%zu' class='%s'>\n", number, severity_class(incident->severity));
	html_verdict(out, incident);
	if (!html_timeline(out, incident))
		add_text(absent, ", no history of usage");
	html_pressure(out, incident);
	html_near(out, incident);
	if (!html_map(out, incident))
		add_text(absent, ", no map of the address space");
	html_request(out, incident);
	if (!html_holders(out, incident))
		add_text(absent, ", no holders of memory");
	if (absent[0])
		markup(out, "<p class='note calm absent'><b>Not drawn</b> The trace has%s. %s</p>\n",
		       absent + 1, why_absent(incident));
	html_evidence(out, incident);
	markup(out, "</article>\n");
}
