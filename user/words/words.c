#include "user/words/words.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/stack/backtrace.h"

#define DOMINANT_PERCENT 40

const struct site *dominant_site(const struct sites *sites, bool by_mappings)
{
	const struct site *top = sites->site;

	if (!sites->count)
		return NULL;

	unsigned share = by_mappings ? percent(top->mappings, sites->total_mappings)
				     : percent(top->bytes, sites->total_bytes);

	return top->stack && share >= DOMINANT_PERCENT ? top : NULL;
}

static bool has_unnamed_jit_frame(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->name_count; i++)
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

static void describe_gaps(struct finding *finding)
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
		{GAP_CUT_SHORT, "The report stops before the line that says who was killed."},
		{GAP_NO_REPORT, "The start of the kernel's report is not there: filtered out, or held back "
				"by its rate limit."},
		{GAP_LATE_DETAIL, "Only its growth since it was halfway to a limit is attributed."},
		{GAP_RELEASED_SINCE,
		 "It released memory before it ended, so the holders are those at the failed call."},
		{GAP_GPU_PAGE, "The GPU reports only the 4 KiB page."},
		{GAP_CARVED_GPU_RANGES, "CUDA and frameworks such as PyTorch carve many buffers out of one "
					"range, so the code that made or freed it need not own the buffer."},
	};
	char *missing = finding->words.missing;

	for (size_t i = 0; i < ARRAY_SIZE(sentences); i++)
		if (finding->gaps & sentences[i].gap)
			text_append(missing, sizeof(finding->words.missing), "%s%s", missing[0] ? " " : "",
				    sentences[i].text);
}

void describe(struct finding *finding)
{
	struct words *words = &finding->words;

	*words = (struct words){0};
	switch (finding->kind) {
	case KIND_MAP_FAILED:
	case KIND_NEAR_LIMIT:
		if (finding->cause == CAUSE_CGROUP_MEMORY)
			describe_filling_cgroup(finding);
		else
			describe_limit(finding);
		break;
	case KIND_CRASH:
		if (finding_is_from_log(finding))
			describe_logged_crash(finding);
		else
			describe_crash(finding);
		break;
	case KIND_OOM_KILL:
		describe_oom_kill(finding);
		break;
	case KIND_KILLED:
		describe_killed(finding);
		break;
	case KIND_THRASHING:
		describe_thrashing(finding);
		break;
	case KIND_GPU_FAULT:
	case KIND_GPU_ERROR:
		describe_gpu(finding);
		break;
	case KIND_COUNT:
		break;
	}
	if (has_unnamed_jit_frame(finding->stack) ||
	    (finding->sites.count && has_unnamed_jit_frame(finding->sites.site->stack))) {
		if (finding->has_perf_map)
			finding->gaps |= GAP_NOT_IN_PERF_MAP;
		else
			advise_on_jit_names(finding);
	}
	describe_gaps(finding);
	if (finding_is_from_log(finding))
		describe_command(finding);
	/* Each sentence was added with a space after it. */
	if (ends_with(words->reading, " "))
		words->reading[strlen(words->reading) - 1] = '\0';
	if (!words->impersonal)
		set_text(words->summary, "%s %s.", LABEL(&finding->process), words->headline);
	else
		set_text(words->summary, "%s.", words->headline);
}
