/* Words for the limits that a runtime sets itself. */
#include "user/words/parts.h"

/* What a JVM's heap may safely take of its container. */
#define SAFE_HEAP_PERCENT 70

static struct figure pool_name(const struct finding *limit)
{
	enum runtime runtime = limit->limit.setting.runtime;

	switch (limit->cause) {
	case CAUSE_DIRECT_MEMORY:
		return (struct figure){"direct buffer memory"};
	case CAUSE_METASPACE:
		return (struct figure){"metaspace"};
	case CAUSE_STACK:
		return figure_format("%s stack",
				     runtime == RUNTIME_GO ? "goroutine" : runtime_title(runtime));
	default:
		return figure_format("%s heap", runtime_title(runtime));
	}
}

/* The innermost function may only have been called at the bottom of another's recursion. */
static const struct frame_name *find_recursion(const struct stack *stack)
{
	const struct frame_name *culprit = backtrace_culprit(stack, SIZE_MAX);

	for (const struct frame_name *name = culprit; name; name = backtrace_caller(stack, culprit, name))
		for (const struct frame_name *outer = name + 1; outer < stack->names + stack->name_count;
		     outer++)
			if (name->function && backtrace_owner(stack, name) >= OWNER_PACKAGE &&
			    backtrace_names_agree(stack, name, stack, outer))
				return name;
	return NULL;
}

static void advise_on_heap(const struct runtime_setting *setting, struct words *words)
{
	set_text(words->advice, "Find what keeps its objects in a heap dump (%s), or raise %s.",
		 setting->runtime == RUNTIME_JVM ? "-XX:+HeapDumpOnOutOfMemoryError"
						 : "--heapsnapshot-near-heap-limit=1",
		 setting->name);
}

void describe_runtime_limit(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;
	const struct frame_name *recursion =
		limit->cause == CAUSE_STACK ? find_recursion(limit->stack) : NULL;
	const char *setting = evidence->setting.name;

	add_text(words->summary, "out of %s, at its own limit%s%s (%s)", pool_name(limit).text,
		 evidence->limit ? " of " : "", evidence->limit ? BYTES(evidence->limit) : "", setting);
	add_text(words->reading, "The runtime set this limit, not the kernel. ");
	if (limit->cause != CAUSE_STACK && limit->stack)
		add_text(words->reading, "The allocation that failed was only the last, so its code need not "
					 "be what keeps the memory. ");
	if (limit->cause == CAUSE_HEAP)
		advise_on_heap(&evidence->setting, words);
	else if (limit->cause == CAUSE_DIRECT_MEMORY)
		set_text(words->advice, "Reuse direct buffers or let go of them sooner, or raise %s.",
			 setting);
	else if (limit->cause == CAUSE_METASPACE)
		set_text(words->advice,
			 "Find the class loaders that are kept (jcmd PID VM.classloader_stats), or raise %s.",
			 setting);
	else if (recursion)
		set_text(words->advice, "End the recursion in %s, or if it must go so deep raise %s.",
			 backtrace_name_and_line(limit->stack, recursion).text, setting);
	else
		set_text(words->advice, "Recurse less, or raise %s.", setting);
}

void add_runtime_limit_rows(struct sheet *sheet, const struct finding *limit, const struct finding *told)
{
	add_heap_rows(sheet, told);
	if (limit->stack)
		sheet_row(sheet, "Failed", "%s%sin %s", limit->count > 1 ? COUNT(limit->count) : "",
			  limit->count > 1 ? " times, " : "",
			  backtrace_line(limit->stack, SIZE_MAX, false).text);
}

static void describe_reached(struct finding *finding, struct words *words)
{
	set_text(words->summary, "ran ");
	describe_runtime_limit(finding, words);
	if (finding->limit.setting.runtime == RUNTIME_JVM)
		add_text(words->reading, "A program that catches the error lives on, but may have lost a "
					 "thread or a request. ");
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	if (foretold)
		return;
	add_runtime_limit_rows(sheet, finding, finding);
	sheet_prose(sheet, "Error", finding->limit.message);
}

const struct kind_words runtime_limit_words = {describe_reached, add_rows};

void describe_filling_heap(struct finding *finding, struct words *words)
{
	const struct limit_evidence *evidence = &finding->limit;

	set_text(words->summary, "has filled %u%% of its %s (%s)",
		 percent(smaller(evidence->used, evidence->heap_room), evidence->heap_room),
		 pool_name(finding).text, evidence->setting.name);
	describe_time_left(evidence, words);
	set_text(words->reading, "That is what was left after a collection, so it is not garbage%s. ",
		 evidence->setting.runtime == RUNTIME_JVM
			 ? ", though a cache of soft references would still give way"
			 : "");
	advise_on_heap(&evidence->setting, words);
}

void add_filling_heap_rows(struct sheet *sheet, const struct finding *finding)
{
	const struct limit_evidence *evidence = &finding->limit;

	if (evidence->heap_room && evidence->heap_room < evidence->limit)
		sheet_row(sheet, "Used", "%s of the %s that old objects may fill, in a heap of %s",
			  BYTES(evidence->used), BYTES(evidence->heap_room), BYTES(evidence->limit));
	else
		sheet_row(sheet, "Used", "%s of %s", BYTES(evidence->used), BYTES(evidence->limit));
	add_heap_rows(sheet, finding);
}

bool describe_oversized_heap(const struct runtime_setting *setting, uint64_t limit, struct words *words)
{
	if (!setting->heap_limit)
		return false;
	add_text(words->summary, ", which its %s of %s %s", setting->name, BYTES(setting->heap_limit),
		 setting->heap_limit > limit	? "exceeds"
		 : setting->heap_limit == limit ? "fills"
						: "nearly fills");
	add_text(words->reading, "The heap may grow to that size before it is collected in earnest, and the "
				 "runtime needs memory beside it. ");
	set_text(words->advice,
		 "Lower %s to about %s, or raise the container's memory limit above what the heap and the "
		 "runtime need.",
		 setting->name, BYTES(limit / 100 * SAFE_HEAP_PERCENT / MIB * MIB));
	return true;
}
