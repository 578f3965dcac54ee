#include "user/words/words.h"

#include "user/base/date.h"
#include "user/words/parts.h"
#include "user/words/trace.h"

static const struct kind_words *const kinds[] = {
	[KIND_MAP_FAILED] = &limit_words,
	[KIND_NEAR_LIMIT] = &limit_words,
	[KIND_CRASH] = &crash_words,
	[KIND_OOM_KILL] = &oom_kill_words,
	[KIND_KILLED] = &killed_words,
	[KIND_THRASHING] = &thrashing_words,
	[KIND_GPU_FAULT] = &gpu_words,
	[KIND_GPU_ERROR] = &gpu_words,
	[KIND_RUNTIME_LIMIT] = &runtime_limit_words,
};
_Static_assert(ARRAY_SIZE(kinds) == KIND_COUNT, "every kind has words");

static const struct kind_words *words_of(const struct finding *finding)
{
	if (finding->cause == CAUSE_MACHINE_MEMORY)
		return &machine_words;
	/* A log has none of the figures that the words for a traced refusal or kill rest on. */
	if (finding_is_from_log(finding) && finding->kind == KIND_MAP_FAILED)
		return &logged_refusal_words;
	return finding_is_from_log(finding) && finding->kind == KIND_KILLED ? &logged_kill_words
									    : kinds[finding->kind];
}

static bool has_unnamed_jit_frame(const struct stack *stack)
{
	for (size_t i = 0; stack && !stack_runtime(stack) && i < stack->name_count; i++)
		if (!stack->names[i].module && !stack->names[i].function &&
		    !stack->frames[stack->names[i].frame].jumped_to)
			return true;
	return false;
}

static bool runs_in(const struct finding *finding, const char *name)
{
	for (size_t i = 0; finding->stack && i < finding->stack->name_count; i++)
		if (finding->stack->names[i].module &&
		    starts_with(base_name(finding->stack->names[i].module), name))
			return true;
	return finding->process.exe && starts_with(base_name(finding->process.exe), name);
}

static void advise_on_jit_names(struct finding *finding)
{
	static const struct {
		const char *program;
		const char *library;
		const char *advice;
	} runtimes[] = {
		{"mono", "libmono", "run Mono with --jitmap"},
		{"java", "libjvm",
		 "run the JVM with -XX:+PreserveFramePointer and then jcmd PID Compiler.perfmap"},
		{"node", "libnode", "run Node with --perf-basic-prof"},
		{"dotnet", "libcoreclr", "set DOTNET_PerfMapEnabled=1"},
	};
	char *advice = finding->words.advice;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && ends_with(advice, "."); i++) {
		if (!runs_in(finding, runtimes[i].program) && !runs_in(finding, runtimes[i].library))
			continue;
		advice[strlen(advice) - 1] = '\0';
		add_text(finding->words.advice, "; to name the JIT frames, %s.", runtimes[i].advice);
		return;
	}
}

static void describe_gaps(unsigned gaps, struct words *words)
{
	static const struct {
		enum gap gap;
		const char *text;
	} sentences[] = {
		{GAP_LIGHT_DETAIL, "With --detail full, memtrace would name the code responsible."},
		{GAP_NO_HISTORY, "With --detail full, memtrace would know whether this address was mapped "
				 "before, and who released it."},
		{GAP_PARTIAL_HISTORY,
		 "Some earlier releases are unknown: from before the trace began, or too long ago."},
		{GAP_NOT_IN_PERF_MAP,
		 "Its perf map does not list some of this code; runtimes write the newest entries late."},
		{GAP_LOST_EVENTS, "Some of its calls were lost under load, so its history is incomplete."},
		{GAP_TOO_MANY_REGIONS, "There were too many mappings to keep track of who made them."},
		{GAP_INFERRED_LIMIT, "Without kprobes, the limit is inferred from the cgroups' counters."},
		{GAP_OLDER_GPU_RANGES,
		 "The address may be in a range that was not seen: older than the trace, or forgotten."},
		{GAP_NO_GPU_RANGES,
		 "It has no CUDA ranges to read the address against; OpenGL's and Vulkan's are not seen."},
		{GAP_NOT_RUNNING, "memtrace was not running then, so it has only the kernel's log to go by."},
		{GAP_CUT_SHORT, "The report stops before the line that says who was killed."},
		{GAP_NO_REPORT, "The start of the kernel's report is not there: filtered out, or held back "
				"by its rate limit."},
		{GAP_LATE_DETAIL, "Only its growth since it was halfway to a limit is attributed."},
		{GAP_RELEASED_SINCE,
		 "It released memory before it ended, so the holders are those at the failed call."},
		{GAP_FEW_SAMPLES,
		 "There were too few samples to say who keeps the memory; more growth gives more."},
		{GAP_UNWRITTEN, "Most of the growth is in blocks that their owner has not filled, so only a "
				"heap profiler can name who keeps them."},
		{GAP_NO_WATCHPOINTS,
		 "No hardware watchpoint could be set, so who keeps the heap was not looked at."},
		{GAP_WATCHPOINTS_OFF, "Who keeps the heap was not looked at, because of --no-watchpoints."},
		{GAP_FREES_UNSEEN, "With this allocator, memory that was freed and never used again, or "
				   "never written again, still counts for its last writer."},
		{GAP_NO_PROFILE, "Go's heap profile is off in this program, so no keeper is named; importing "
				 "net/http/pprof turns it on."},
		{GAP_MOVING_HEAP, "In a collector's heap, who keeps an object cannot be seen from outside."},
		{GAP_WHICH_CARD,
		 "The call did not say which card it was for, so only this process's memory is shown."},
		{GAP_INFERRED_CARD,
		 "The call did not say which card it was for; this is the one that it was using."},
		{GAP_CARD_SIZE,
		 "NVML gave no answer, so the card's size is unknown, and how much is unaccounted for."},
		{GAP_MANAGED_PAGES, "Managed memory counts in full, wherever its pages are; how much else is "
				    "in use is unknown."},
		{GAP_REUSED_GPU_BLOCKS, "Frameworks reuse what they allocate, so the code that asked the "
					"driver for memory need not be what keeps it."},
		{GAP_GPU_PAGE, "The GPU reports only the 4 KiB page."},
		{GAP_CARVED_GPU_RANGES, "CUDA and frameworks such as PyTorch carve many buffers out of one "
					"range, so the code that made or freed it need not own the buffer."},
	};

	for (size_t i = 0; i < ARRAY_SIZE(sentences); i++)
		if (gaps & sentences[i].gap)
			add_text(words->missing, "%s%s", words->missing[0] ? " " : "", sentences[i].text);
}

void describe(struct finding *finding)
{
	struct words *words = &finding->words;
	char headline[400];

	*words = (struct words){0};
	if (finding->kind == KIND_SUMMARY)
		(void)advise_on_keeper(finding, NULL);
	else
		words_of(finding)->describe(finding, words);
	if (finding->kind != KIND_SUMMARY &&
	    (has_unnamed_jit_frame(finding->stack) ||
	     (finding->sites.count && has_unnamed_jit_frame(finding->sites.site->stack)))) {
		if (finding->has_perf_map)
			finding->gaps |= GAP_NOT_IN_PERF_MAP;
		else
			advise_on_jit_names(finding);
	}
	if (finding->unknown_runtime)
		set_text(words->missing, "%s.", unknown_runtime_remark(finding->unknown_runtime).text);
	/* The first says all that the second would. */
	describe_gaps(finding->gaps & ~(finding->gaps & GAP_NO_PROFILE ? GAP_MOVING_HEAP : 0), words);
	if (finding_is_from_log(finding))
		describe_command(finding, words);
	/* Each sentence was added with a space after it. */
	if (ends_with(words->reading, " "))
		words->reading[strlen(words->reading) - 1] = '\0';
	if (finding->kind == KIND_SUMMARY)
		return;
	set_text(headline, "%s", words->summary);
	if (is_impersonal(finding))
		set_text(words->summary, "%s.", headline);
	else
		set_text(words->summary, "%s %s.", LABEL(&finding->process), headline);
}

static void add_headline(struct sheet *sheet, const struct finding *finding)
{
	const struct log_place *place = &finding->place;
	const char *summary = finding->words.summary;
	/* The summary of a death that is put down to a GPU error says "likely" itself, as does that of a
	 * corrupt size. */
	bool hedged =
		has_corrupt_size(finding) ||
		(finding->kind == KIND_CRASH && finding->caused_by &&
		 (finding->caused_by->kind == KIND_GPU_FAULT || finding->caused_by->kind == KIND_GPU_ERROR));
	bool doubtful = !finding->certain && finding->cause != CAUSE_UNKNOWN &&
			finding->kind != KIND_GPU_ERROR && !hedged;

	sheet_begin(sheet, finding->wall_ns, "%.*s%s%s", (int)strlen(summary) - ends_with(summary, "."),
		    summary, doubtful ? " (likely)" : "",
		    finding->severity == SEVERITY_NOTICE ? " (notice)" : "");
	if (finding_is_from_log(finding))
		set_text(sheet->when, "%s",
			 place->stamp[0] || !finding->wall_ns ? place->stamp
							      : date_figure(finding->wall_ns).text);
	if (place->host[0])
		add_text(sheet->when, "%s%s", sheet->when[0] ? " " : "", place->host);
}

static void add_workload(struct sheet *sheet, const struct workload *workload)
{
	char label[WORKLOAD_LABEL_SIZE], row[2 * WORKLOAD_LABEL_SIZE];

	workload_label(workload, label);
	set_text(row, "%s", label);
	if (workload->container_id[0] && !starts_with(workload->container_id, label))
		add_text(row, " (%.12s)", workload->container_id);
	if (workload->pod_uid[0] && !workload->names.pod[0])
		add_text(row, " of pod %s", workload->pod_uid);
	if (workload_is_container(workload))
		sheet_row(sheet, "Container", "%s", row);
	else if (workload_is_worth_naming(workload))
		sheet_row(sheet, "Unit", "%s", workload->unit);
}

void finding_sheet(struct sheet *sheet, const struct finding *finding, enum length length)
{
	const struct words *words = &finding->words;

	if (finding->kind == KIND_SUMMARY) {
		summary_sheet(sheet, finding, length != LENGTH_FULL);
		return;
	}
	add_headline(sheet, finding);
	if (length == LENGTH_HEADLINE)
		return;
	add_workload(sheet, &finding->workload);
	if (finding->kind < KIND_COUNT)
		words_of(finding)->add_rows(sheet, finding, length == LENGTH_FORETOLD);
	if (length == LENGTH_FORETOLD)
		return;
	sheet_prose(sheet, "Reading", words->reading);
	sheet_prose(sheet, "Missing", words->missing);
	sheet_prose(sheet, "Next", words->plain_advice[0] ? words->plain_advice : words->advice);
	if (words->command_gain[0]) {
		sheet_row(sheet, "Catch it", "%s", words->command);
		sheet_row(sheet, "", "would show %s", words->command_gain);
	}
	if (finding_is_from_log(finding))
		sheet_row(sheet, "Log", "%s, line %s", finding->place.file ?: "a log",
			  COUNT(finding->place.line));
}
