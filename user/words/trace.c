#include "user/words/trace.h"

#include "user/base/clock.h"

void remark_sheet(struct sheet *sheet, const char *remark)
{
	sheet_begin(sheet, wall_ns(monotonic_ns()), "memtrace: %s", remark);
}

void start_sheet(struct sheet *sheet, const struct trace_start *start, bool verbose)
{
	remark_sheet(sheet, "tracing ");
	add_text(sheet->headline, "%s at %s detail%s", start->subject, detail_name(start->detail),
		 start->until_stopped ? "; Ctrl-C stops" : "");
	for (size_t i = 0; i < start->hook_count && verbose; i++)
		if (start->hooks[i].wanted && !start->hooks[i].attached)
			sheet_row(sheet, "Without", "%s: %s", start->hooks[i].name, start->hooks[i].problem);
}

void repeat_sheet(struct sheet *sheet, const struct finding *finding)
{
	sheet_begin(sheet, wall_ns(monotonic_ns()), "%s times by now: %s", COUNT(finding->count),
		    finding->words.summary);
}

void end_sheet(struct sheet *sheet, const struct trace_end *end, bool verbose)
{
	uint64_t notices = end->findings[SEVERITY_NOTICE], warnings = end->findings[SEVERITY_WARNING];
	uint64_t criticals = end->findings[SEVERITY_CRITICAL];
	char line[400] = "no memory problem found";

	if (criticals || warnings)
		set_text(line, "%s critical finding%s and %s warning%s", COUNT(criticals), plural(criticals),
			 COUNT(warnings), plural(warnings));
	else if (notices)
		set_text(line, "nothing above a notice");
	else if (end->growing)
		set_text(line, "no failure or warning");
	add_text(line, " in %s process%s", COUNT(end->processes), end->processes == 1 ? "" : "es");
	if (end->growing)
		add_text(line, ", %s %s grew", criticals || warnings ? "and" : "but",
			 end->processes == 1 ? "it" : COUNT(end->growing));
	add_text(line, "; %s events, %s lost", COUNT(end->events), end->lost ? COUNT(end->lost) : "none");
	if (notices && !verbose)
		add_text(line, "; -v shows %s notice%s (%s%s)", COUNT(notices), plural(notices),
			 notices > 1 ? "the last: " : "", cause_name(end->notice_cause));
	remark_sheet(sheet, line);
}

void tally_sheet(struct sheet *sheet, const struct log_tally *tally)
{
	if (tally->findings)
		sheet_begin(sheet, 0, "memtrace: %s finding%s", COUNT(tally->findings),
			    plural(tally->findings));
	else
		sheet_begin(sheet, 0, "memtrace: no event found (no crash, kill, refusal or GPU error)");
	add_text(sheet->headline, " in %s line%s", COUNT(tally->lines), plural(tally->lines));
	if (tally->files > 1)
		add_text(sheet->headline, " of %s files", COUNT(tally->files));
	if (tally->long_lines)
		add_text(sheet->headline, "; %s too long to read", COUNT(tally->long_lines));
	if (tally->quoted_events)
		add_text(sheet->headline, "; left out %s that a program wrote, and not the kernel",
			 COUNT(tally->quoted_events));
	if (!tally->findings && tally->lines)
		sheet_prose(sheet, "Next",
			    "The kernel logs few of the allocations that it refuses, no fault that a handler "
			    "caught and, by default, no abort; and its log may have wrapped. An OOM daemon's "
			    "kills are in journalctl, not dmesg. To see them all: sudo memtrace -- PROGRAM");
	else if (!tally->findings)
		sheet_prose(sheet, "Next",
			    "The input was empty. If dmesg was refused, run: sudo dmesg | memtrace explain");
}

struct remark unknown_runtime_remark(const char *version)
{
	struct remark remark;

	set_text(remark.text, "%s is not a version that memtrace knows, so only its native frames are shown",
		 version);
	return remark;
}

struct remark holders_left_out(size_t count)
{
	struct remark remark;

	set_text(remark.text, "left out %s smaller process%s", COUNT(count), count > 1 ? "es" : "");
	return remark;
}

struct remark holders_unknown(enum detail detail, bool told_any)
{
	struct remark remark;

	if (detail == DETAIL_FULL)
		set_text(remark.text, "%s",
			 told_any ? "there were too many mappings to keep track of who made them"
				  : "no traced process is running, so there are no holders");
	else
		set_text(remark.text, "%s; --detail full would name the code that holds the memory%s",
			 told_any ? "holders are not kept at light detail" : "no process is at full detail",
			 detail == DETAIL_AUTO ? " before it is halfway to a limit" : "");
	return remark;
}
