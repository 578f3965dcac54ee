/* Escaping, and the pieces that several parts of the page use. */
#include <assert.h>

#include "user/report/parts.h"

static void put_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&'\"", *text))
			(void)fprintf(out, "&#%d;", *text);
		else
			(void)fputc(*text, out);
	}
}

void markup(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *at = format; *at; at++) {
		if (*at != '%' || *++at == '%') {
			(void)fputc(*at, out);
		} else if (*at == 's') {
			put_escaped(out, va_arg(args, const char *));
		} else if (*at == 'c') {
			put_escaped(out, (char[]){(char)va_arg(args, int), '\0'});
		} else if (*at == 'd') {
			(void)fprintf(out, "%d", va_arg(args, int));
		} else if (*at == 'f') {
			(void)fprintf(out, "%.3f", va_arg(args, double));
		} else {
			assert(at[0] == 'z' && at[1] == 'u');
			(void)fprintf(out, "%zu", va_arg(args, size_t));
			at++;
		}
	}
	va_end(args);
}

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
	       finding->kind == KIND_SUMMARY && notable_growth(finding) ? "Grew"
									: words[gravity_of(finding)]);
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
