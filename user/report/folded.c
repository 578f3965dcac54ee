/* A profile as folded stacks: one line for each site. */
#include "user/report/report.h"

#include "user/base/file.h"
#include "user/report/profile.h"
#include "user/words/labels.h"

/* Tools split at semicolons, and take a number after a space for a second count. */
static void put_frame(FILE *out, const char *text)
{
	(void)fputc(';', out);
	for (; *text; text++) {
		bool before_number = *text == ' ' && !text[1 + strspn(text + 1, "0123456789. ")];

		(void)fputc(*text == ';' ? ':' : before_number ? '_' : *text, out);
	}
}

static void put_sites(FILE *out, const char *unit, const struct profiled *process)
{
	for_each_site(site, process->sites) {
		if (!site_amount(process->sites, site))
			continue;
		(void)fputs(unit, out);
		put_frame(out, process_label(process->finding).text);
		for (size_t level = 0; level < site_levels(site); level++)
			put_frame(out, site_level_label(site, level).text);
		(void)fprintf(out, " %" PRIu64 "\n", site_amount(process->sites, site));
	}
}

char *folded_stacks(const struct saved_trace *trace, const char *name)
{
	auto_free struct profile *profile = profile_of(trace, name, "--folded");
	char *text = NULL;

	if (!profile)
		return NULL;

	FILE *out = text_stream_open(&text);

	for (size_t i = 0; i < profile->count; i++)
		put_sites(out, profile->unit, &profile->processes[i]);
	text_stream_close(out);
	return text;
}
