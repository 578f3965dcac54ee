/* The top of an incident: the answer, a few figures, the code concerned, and what to do. */

#include "user/report/parts.h"
#include "user/words/heap.h"

#define MOST_TILES 5

static const struct tile {
	const char *key, *title;
	const char *joint, *aside; /* a field that goes below it, after these words */
	const char *unless;
} tiles[] = {
	{"evidence.used_bytes", "Used", "of ", "evidence.limit_bytes", NULL},
	{"evidence.used_mappings", "Mappings", "of ", "evidence.limit_mappings", NULL},
	{"evidence.limit_bytes", "Limit", "", "evidence.limit_cgroup", "evidence.used_bytes"},
	{"evidence.requested_bytes", "Refused request", "", "evidence.errno", NULL},
	{"evidence.largest_gap_bytes", "Largest free gap", "free in all: ", "evidence.free_bytes", NULL},
	{"evidence.stalled_percent", "Time stalled",
	 "major faults a second: ", "evidence.major_faults_per_second", NULL},
	{"evidence.resident_bytes", "Resident", "", "", NULL},
	{"evidence.anon_rss_bytes", "Its anonymous memory", "shared: ", "evidence.shmem_rss_bytes", NULL},
	{"evidence.seconds_to_limit", "Time to the limit", "", "", NULL},
	{"evidence.xid", "Xid", "GPU ", "evidence.pci", "evidence.nvswitch"},
	{"evidence.signal", "Signal", "sent by ", "evidence.sender.comm", NULL},
	{"evidence.access", "Access", "at ", "evidence.address", NULL},
	{"evidence.address", "Address", "", "evidence.access_type", "evidence.access"},
	{"evidence.freed.age_ms", "Released earlier by", "on thread ", "evidence.freed.thread", NULL},
	{"growth.seconds_to_limit", "Time to the limit", "", "", NULL},
	{"peak_virtual_bytes", "Peak address space", "", "", NULL},
	{"peak_rss_bytes", "Peak resident", "", "", NULL},
	{"peak_mappings", "Peak mappings", "", "", NULL},
	{"minor_faults", "Minor faults", "major: ", "major_faults", NULL},
};

static bool put_tile(FILE *out, const struct tile *tile, const struct finding *finding)
{
	struct fact field = finding_fact(finding, tile->key), aside = finding_fact(finding, tile->aside);

	if (!field.key || (tile->unless && has_fact(finding, tile->unless)))
		return false;
	markup(out, "<div><small>%s</small><b>%s</b>", tile->title, shortened(field_value(&field).text).text);
	if (aside.key)
		markup(out, "<small>%s%s</small>", tile->joint, shortened(field_value(&aside).text).text);
	markup(out, "</div>");
	return true;
}

static void put_tiles(FILE *out, const struct incident *incident)
{
	const struct finding *lead = incident_lead(incident), *cause = incident_cause(incident, lead);
	const struct finding *summary = gravity_of(lead) < GRAVITY_WARNING ? incident->summary : NULL;
	size_t count = 0;

	markup(out, "<div class='tiles'>");
	for (const struct tile *tile = tiles; tile < tiles + ARRAY_SIZE(tiles) && count < MOST_TILES; tile++)
		count += put_tile(out, tile, lead) || put_tile(out, tile, cause) ||
			 put_tile(out, tile, summary);
	markup(out, "</div>\n");
}

static void put_place(FILE *out, const char *title, const struct stack *stack, bool from_top)
{
	if (stack)
		markup(out, "<dt>%s<dd><code>%s</code>", title,
		       backtrace_line(stack, SIZE_MAX, from_top).text);
}

static void put_places(FILE *out, const struct finding *finding)
{
	bool crash = fact_is(finding, "kind", "crash");

	for (size_t i = 0; i < DEEDS; i++) {
		char title[32];

		set_text(title, "%s in", deed_label(i));
		put_place(out, title, finding->deeds[i].stack, false);
	}
	put_place(out,
		  crash					   ? "Crashed in"
		  : fact_is(finding, "kind", "map_failed") ? "Failed in"
							   : "Was in",
		  finding->stack, crash);
}

/* Where there was memory enough, its biggest holder is to blame for nothing. */
static bool ran_out(const struct finding *finding)
{
	return !fact_is(finding, "cause", "fragmentation") && !fact_is(finding, "cause", "oversize");
}

/* `cause` is the failed call that it died of, or NULL. */
static void put_holder(FILE *out, const struct finding *finding, const struct finding *cause)
{
	if (!has_holders(finding, NULL) || !finding->sites.count)
		return;

	const struct site *site = finding_holders(finding)->site;
	bool only_touched = finding->sites.resource == RESOURCE_RESIDENT && site->stack;

	markup(out, "<dt>%s<dd><code>%s</code> <small>%s%s%s</small>",
	       only_touched	 ? "First touched by"
	       : site->grew_heap ? "Heap grown by"
				 : holders_label(&finding->sites),
	       site_has_path(site) ? backtrace_line(site->stack, SIZE_MAX, false).text
				   : site_label(site).text,
	       site_amount_label(finding, site).text,
	       cause && used_at_death(cause, finding) ? " at the end" : "",
	       only_touched || site->grew_heap ? "; it may be innocent" : "");
}

static bool tells_of_heap(const struct finding *finding, const void *unused)
{
	return has_keepers(finding, NULL) || finding->census.types->name[0];
}

/* The rows that text has. Returns whether they account for the memory. */
static bool put_heap_rows(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, tells_of_heap, NULL),
			     *lead = incident_lead(incident);
	auto_free struct sheet *sheet = must_calloc(1, sizeof(*sheet));

	/* What it kept at some other time need have no bearing on what went wrong. */
	if (!finding || (finding != incident_cause(incident, lead) && gravity_of(lead) >= GRAVITY_WARNING))
		finding = lead;
	if (!tells_of_heap(finding, NULL) && !notable_growth(finding))
		return false;

	bool accounts = add_heap_rows(sheet, finding);

	for (size_t i = 0; i < sheet->count; i++)
		markup(out, "<dt>%s<dd><code class='spaced'>%s</code>", sheet->rows[i].label,
		       sheet->rows[i].text);
	return accounts;
}

static void put_note(FILE *out, const char *class, const char *title, const char *text)
{
	auto_free char *copy = must_strdup(text);
	bool code = false;

	if (!text[0])
		return;
	markup(out, "<p class='note %s'><b>%s</b> ", class, title);
	/* Advice has its commands between backticks. */
	for (char *rest = copy, *part; (part = strsep(&rest, "`")); code = !code)
		markup(out, code ? "<code>%s</code>" : "%s", part);
	markup(out, "</p>\n");
}

void html_verdict(FILE *out, const struct incident *incident)
{
	const struct finding *lead = incident_lead(incident), *cause = incident_cause(incident, lead);
	struct label time = time_label(lead);
	struct fact confidence = finding_fact(lead, "confidence");
	const char *const details[] = {lead->place.host, time.text, confidence.text};
	const char *joint = "";

	markup(out, "<div class='verdict'>");
	html_badge(out, lead);
	markup(out, " <small>");
	for (size_t i = 0; i < ARRAY_SIZE(details); i++) {
		if (details[i][0]) {
			markup(out, "%s%s", joint, details[i]);
			joint = " · ";
		}
	}
	markup(out, "</small><h2>%s</h2><p>", verdict_label(lead).text);
	if (lead == incident->summary && notable_growth(lead))
		markup(out, "It %s ", ending_label(lead).text);
	markup(out, "%s</p>\n", fact_text(lead, "reading"));
	put_tiles(out, incident);
	markup(out, "<dl>");
	if (!put_heap_rows(out, incident) && ran_out(lead) && ran_out(cause))
		put_holder(out, cause && !has_holders(lead, NULL) ? cause : lead, cause);
	if (cause)
		put_places(out, cause);
	put_places(out, lead);
	markup(out, "</dl>");
	put_note(out, "call", "Next", fact_text(lead, "advice"));
	put_note(out, "calm", "Missing", fact_text(lead, "missing"));
	markup(out, "</div>\n");
}
