/* One incident: its verdict, the pictures that its data allows, and the evidence. */
#include "user/report/parts.h"

const char *severity_class(enum gravity severity)
{
	return severity >= GRAVITY_CRITICAL ? "bad" : severity == GRAVITY_WARNING ? "warn" : "calm";
}

void html_badge(FILE *out, const struct finding *finding)
{
	static const char *const words[] = {
		[GRAVITY_NONE] = "No finding",	 [GRAVITY_NOTICE] = "Notice", [GRAVITY_WARNING] = "Warning",
		[GRAVITY_CRITICAL] = "Critical", [GRAVITY_DEATH] = "Died",
	};

	markup(out, "<span class='badge %s'>%s</span>", severity_class(gravity_of(finding)),
	       words[gravity_of(finding)]);
}

void html_moment(FILE *out, const struct incident *incident, const struct finding *finding)
{
	const struct finding *lead = incident_lead(incident);

	if (finding == lead)
		return;
	if (process_hash(finding) != process_hash(lead))
		markup(out, " This is of %s.", process_label(finding).text);
	if (finding == incident->summary)
		markup(out, " As it was when the process or the trace ended.");
	else if (finding->wall_ns && lead->wall_ns)
		markup(out, " As it was %s %s the verdict.",
		       DURATION(larger(finding->wall_ns, lead->wall_ns) -
				smaller(finding->wall_ns, lead->wall_ns)),
		       finding->wall_ns > lead->wall_ns ? "after" : "before");
}

static const char *why_absent(const struct incident *incident)
{
	const struct finding *lead = incident_lead(incident);

	if (finding_is_from_log(lead))
		return "A kernel log does not record that; a live trace does.";
	if (lead->rationed)
		return "Findings came so fast that memtrace left their pictures out, to keep up.";
	if (gravity_of(lead) < GRAVITY_WARNING)
		return "History and layout are recorded when something goes wrong.";
	if (incident->recording.is_live && strcmp(incident->recording.detail, "full") != 0)
		return "It was not recorded at full detail; --detail full records more.";
	return "";
}

void html_incident(FILE *out, const struct incident *incident, size_t number)
{
	char absent[128] = "";

	markup(out, "<article id='incident-%zu' class='%s'>\n", number, severity_class(incident->gravity));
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
