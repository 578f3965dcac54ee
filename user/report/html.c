/* The frame of the page: which incidents are drawn, which are only listed, and what the file lacks. */
#include "user/report/report.h"

#include "user/base/file.h"
#include "user/base/version.h"
#include "user/report/parts.h"

/* The Makefile lists the file as a prerequisite. */
__asm__(".pushsection .rodata\nstyle_sheet: .incbin \"user/report/style.css\"\n.byte 0\n.popsection");
extern const char style_sheet[] __attribute__((visibility("hidden")));

#define MOST_DRAWN 20
#define MOST_HEALTHY_DRAWN 3
#define MOST_LISTED 200
#define DRAWING_BUDGET (1 << 20)

static const char *why_absent(const struct incident *incident)
{
	const struct finding *lead = incident_lead(incident);

	if (finding_is_from_log(lead))
		return "A kernel log does not record that; a live trace does.";
	if (lead->rationed)
		return "Findings came so fast that memtrace left their pictures out, to keep up.";
	if (gravity_of(lead) < GRAVITY_WARNING)
		return "Layout is recorded when something goes wrong, and history also for a process that "
		       "grows.";
	if (incident->recording.is_live && strcmp(incident->recording.detail, "full") != 0)
		return "It was not recorded at full detail; --detail full records more.";
	return "";
}

/* Its verdict, the pictures that its data allows, and the evidence. */
static void put_incident(FILE *out, const struct incident *incident, size_t number)
{
	char absent[128] = "";

	markup(out, "<article id='incident-%zu' class='%s'>\n", number, severity_class(incident->gravity));
	html_verdict(out, incident);
	if (!html_timeline(out, incident))
		add_text(absent, ", no history of usage");
	html_keepers(out, incident);
	html_census(out, incident);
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

/* Beside a real incident, healthy processes would only be in the way. */
static bool is_worth_drawing(const struct saved_trace *trace, size_t index)
{
	if (trace->incidents[index]->gravity >= GRAVITY_WARNING)
		return index < MOST_DRAWN;
	return trace->incidents[0]->gravity < GRAVITY_WARNING && index < MOST_HEALTHY_DRAWN;
}

static char *draw_incidents(const struct saved_trace *trace, size_t *drawn)
{
	char *text = NULL;
	FILE *out = text_stream_open(&text);

	for (*drawn = 0;
	     *drawn < trace->incident_count && is_worth_drawing(trace, *drawn) && ftell(out) < DRAWING_BUDGET;
	     ++*drawn)
		put_incident(out, trace->incidents[*drawn], *drawn + 1);
	text_stream_close(out);
	return text;
}

static void put_head(FILE *out, const struct saved_trace *trace, const char *name)
{
	markup(out,
	       "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
	       "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
	       "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
	       "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
	       "<link rel='icon' href='data:,'><title>memtrace: %s</title>\n<style>\n",
	       trace->incident_count ? verdict_label(incident_lead(trace->incidents[0])).text : name);
	(void)fputs(style_sheet, out);
	markup(out, "</style></head><body>\n<header><h1>memtrace report</h1><span class='soft'>%s", name);
	if (trace->runs > 1)
		markup(out, " · %s runs", COUNT(trace->runs));
	else if (trace->recording.kernel[0])
		markup(out, " · Linux %s", trace->recording.kernel);
	markup(out, "</span></header>\n<main>\n");
}

static void put_list(FILE *out, const struct saved_trace *trace, size_t from, size_t to, bool linked)
{
	markup(out, "<table>");
	for (size_t i = from; i < to; i++) {
		const struct incident *incident = trace->incidents[i];
		const struct finding *lead = incident_lead(incident);
		struct label verdict = shortened(verdict_label(lead).text);

		markup(out, "<tr><td class='fit'>");
		html_badge(out, lead);
		if (linked)
			markup(out, "<td><a href='#incident-%zu'>%s</a>", i + 1, verdict.text);
		else
			markup(out, "<td>%s", verdict.text);
		if (lead == incident->summary && fact_number(lead, "peak_rss_bytes"))
			markup(out, " <small>%s resident at most</small>",
			       BYTES(fact_number(lead, "peak_rss_bytes")));
		markup(out, "<td class='n soft spare'>%s\n", time_label(lead).text);
	}
	markup(out, "</table>");
}

static void put_others(FILE *out, const struct saved_trace *trace, size_t drawn)
{
	size_t listed = smaller(trace->incident_count, drawn + MOST_LISTED);
	uint64_t more = trace->incident_count - listed, deaths = trace->left_out[GRAVITY_DEATH];

	for (size_t i = 0; i < ARRAY_SIZE(trace->left_out); i++)
		more += trace->left_out[i];
	for (size_t i = listed; i < trace->incident_count; i++)
		deaths += trace->incidents[i]->gravity == GRAVITY_DEATH;
	if (listed == drawn && !more)
		return;
	markup(out, "<div class='card' id='others'><h3>Also in this trace</h3>");
	put_list(out, trace, drawn, listed, false);
	if (more)
		markup(out, "<p class='note warn'>Left out: %s more, with %s death%s among them.</p>",
		       COUNT(more), COUNT(deaths), plural(deaths));
	markup(out, "<p class='soft'>To draw one of these: <code>jq -c 'select(.process | . == null or "
		    "any(.[]; . == PID))' "
		    "FILE | memtrace report - -o PAGE.html</code></p></div>\n");
}

static void put_loss(FILE *out, uint64_t count, const char *noun, const char *fate)
{
	if (count)
		markup(out, " %s %s%s %s.", COUNT(count), noun, plural(count), fate);
}

static void put_losses(FILE *out, const struct saved_trace *trace)
{
	if (!trace->cut && !trace->unfinished_runs && !trace->lost && !trace->unreadable_lines &&
	    !trace->long_lines && !trace->newer_lines)
		return;
	markup(out, "<p class='note warn' id='losses'><b>This trace is incomplete.</b>");
	if (trace->cut)
		markup(out, " The file is cut off in the middle of a line.");
	put_loss(out, trace->unfinished_runs, "run", "had no closing line, so later findings may be missing");
	put_loss(out, trace->lost, "record", "got lost while tracing");
	put_loss(out, trace->unreadable_lines, "line", "could not be read");
	put_loss(out, trace->long_lines, "line", "went past the length limit");
	put_loss(out, trace->newer_lines, "line", "came from a later memtrace, with another schema");
	markup(out, "</p>\n");
}

static void put_nothing_found(FILE *out, const struct saved_trace *trace)
{
	markup(out, "<div class='card'><h2>This trace has no findings.</h2>");
	if (trace->log_lines)
		markup(out, "<p>memtrace explain read %s line%s of log.</p>", COUNT(trace->log_lines),
		       plural(trace->log_lines));
	markup(out, "</div>\n");
}

char *html_report(const struct saved_trace *trace, const char *name)
{
	char *text = NULL;
	size_t drawn;
	auto_free char *incidents = draw_incidents(trace, &drawn);
	/* The page is for sending to others, who need not know the folder. */
	auto_free char *file = text_clean_copy(base_name(name));
	FILE *out = text_stream_open(&text);

	put_head(out, trace, file);
	put_losses(out, trace);
	if (!drawn)
		put_nothing_found(out, trace);
	if (drawn > 1) {
		markup(out, "<nav class='card'><h3>On this page, gravest first</h3>");
		put_list(out, trace, 0, drawn, true);
		if (drawn < trace->incident_count)
			markup(out,
			       "<p class='soft'><a href='#others'>Others</a> are listed at the end.</p>");
		markup(out, "</nav>\n");
	}
	(void)fputs(incidents, out);
	put_others(out, trace, drawn);
	markup(out, "</main><footer class='soft'>Drawn by memtrace " MEMTRACE_VERSION
		    ". This page has no script and loads nothing.</footer></body></html>\n");
	text_stream_close(out);
	return text;
}
