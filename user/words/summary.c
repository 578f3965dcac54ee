/* What a process did, when it or the trace has ended. */
#include "user/words/parts.h"

/* A leak that began lately is small beside all that was there before the trace. */
static void add_holders(struct sheet *sheet, const struct sites *sites)
{
	bool has_named = sheet_sites(sheet, sites);
	size_t named = 0;

	while (named < sites->count && !sites->site[named].stack)
		named++;
	if (!has_named && named < sites->count && sites->site[0].before_trace)
		sheet_site(sheet, "", sites, &sites->site[named]);
}

void summary_sheet(struct sheet *sheet, const struct finding *finding, bool death_told)
{
	const struct ending *ending = &finding->summary.ending;
	const struct process_totals *totals = &finding->summary.totals;
	const __u64 *managed = totals->managed;

	sheet_begin(sheet, finding->wall_ns, "%s ", LABEL(&finding->process));
	if (ending->signal)
		add_text(sheet->headline, "ended by %s", signal_name(ending->signal).text);
	else if (ending->exited)
		add_text(sheet->headline, "exited with status %d", ending->exit_code);
	else
		add_text(sheet->headline, "is still running");
	sheet_row(sheet, "Peak", "%s mapped, %s resident, %s mappings", BYTES(totals->peak_virtual),
		  BYTES(totals->peak_resident), COUNT(totals->peak_mappings));
	if (managed[MANAGED_CPU_FAULT] || managed[MANAGED_GPU_FAULT] || managed[MANAGED_EVICTION])
		sheet_row(sheet, "Managed", "%s faults by the CPU, %s by the GPU, %s evictions",
			  COUNT(managed[MANAGED_CPU_FAULT]), COUNT(managed[MANAGED_GPU_FAULT]),
			  COUNT(managed[MANAGED_EVICTION]));
	if (death_told)
		return;
	sheet_row(sheet, "Activity", "%s mapping call%s traced; %s page faults, %s of them major",
		  COUNT(totals->calls), plural(totals->calls),
		  COUNT(totals->minor_faults + totals->major_faults), COUNT(totals->major_faults));
	if (!add_heap_rows(sheet, finding))
		add_holders(sheet, &finding->sites);
	sheet_prose(sheet, "Reading", finding->words.reading);
	sheet_prose(sheet, "Missing", finding->words.missing);
	sheet_prose(sheet, "Next", finding->words.advice);
}
