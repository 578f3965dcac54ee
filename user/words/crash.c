#include "user/words/parts.h"

#include <signal.h>

#include "user/model/space/calls.h"

/* Fewer ignored hints than this are everyday: V8 and Go give a hint with most calls. */
#define MANY_IGNORED_HINTS 100

#define SMALL_SHARE_PERCENT 5

const char *access_noun(enum access access)
{
	static const char *const nouns[] = {"access", "read", "write", "jump"};

	return nouns[access];
}

static void describe_reason(const struct finding *finding, struct words *words)
{
	static const struct {
		const char *summary, *reading, *advice;
	} by_reason[REASONS] = {
		[REASON_NONE] = {"it aborted itself", "No call had just failed at a limit. ",
				 "Read what the program printed before it aborted."},
		[REASON_DOUBLE_FREE] = {"it freed the same block twice",
					"The stack is of the second free. The first left no trace, as it "
					"made no system call. ",
					"Find the first free with AddressSanitizer or Valgrind."},
		[REASON_HEAP_CORRUPTION] =
			{"its allocator found a corrupt heap or a bad pointer",
			 "This call only came upon the damage, so its code may be innocent. ",
			 "Find the write or the free that did it with AddressSanitizer or Valgrind."},
		[REASON_STACK_SMASHING] = {"a buffer on its stack was overrun",
					   "The function found its stack overwritten as it returned. ",
					   "Check what is written to that function's local arrays, or run it "
					   "under AddressSanitizer."},
		[REASON_BUFFER_OVERFLOW] =
			{"it tried to write past the end of a buffer",
			 "The C library's check of the size (_FORTIFY_SOURCE) stopped it. ",
			 "Check the length in that call against the size of its buffer."},
		[REASON_ASSERTION] = {"an assertion failed", "No call had just failed at a limit. ",
				      "Find out why that condition did not hold."},
		[REASON_UNCAUGHT_EXCEPTION] = {"an exception was not caught",
					       "No call had just failed at a limit. ",
					       "Catch it, or remove its cause where it is thrown."},
		[REASON_ALLOCATION_FAILED] = {"an allocation failed",
					      "No refused mapping was seen behind it, so the size may have "
					      "been impossible, or another limit was in the way. ",
					      "Check how the size is computed, and the limits on threads and "
					      "on any allocator of its own."},
		[REASON_SHADOW_MEMORY] =
			{"its sanitizer could not place its memory",
			 "A sanitizer needs fixed ranges, and the kernel had put something there. The "
			 "program has no part in it: the usual reason is vm.mmap_rnd_bits above 28, "
			 "or else a very large ulimit -s. ",
			 "Set vm.mmap_rnd_bits=28, run it under setarch -R, or build it with a newer "
			 "compiler."},
	};

	add_text(words->summary, "%s", by_reason[finding->crash.reason].summary);
	add_text(words->reading, "%s", by_reason[finding->crash.reason].reading);
	set_text(words->advice, "%s", by_reason[finding->crash.reason].advice);
}

static void describe_unlinked(struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;

	switch (finding->cause) {
	case CAUSE_NULL_POINTER:
		add_text(words->summary, "a %s through a null pointer",
			 crash->access ? access_noun(crash->access) : "bad access");
		add_text(words->reading,
			 "No call had just failed at a limit, so this is a bug and not a shortage. ");
		set_text(words->advice, "Find where the pointer that this code uses should have been set.");
		break;
	case CAUSE_MAP_FAILED_USED:
		add_text(words->summary, "it used MAP_FAILED (-1) as an address");
		add_text(words->reading, "The call that returned it was not seen. ");
		set_text(words->advice, "Compare the result of mmap with MAP_FAILED, not with NULL.");
		break;
	case CAUSE_ABORT:
	case CAUSE_GAVE_UP:
		describe_reason(finding, words);
		break;
	default:
		if (crash->reason == REASON_SHADOW_MEMORY)
			describe_reason(finding, words);
		else
			describe_bad_access(finding, words);
	}
	if (finding->cause == CAUSE_ABORT && !reason_is_corruption(crash->reason) &&
	    crash->ignored_hints >= MANY_IGNORED_HINTS) {
		add_text(words->summary, ", after the kernel ignored %s mmap address hints",
			 COUNT(crash->ignored_hints));
		add_text(words->reading,
			 "Those calls succeeded, but not at the addresses that they asked for. ");
		set_text(words->advice,
			 "Check whether its allocator expects a larger address space than this kernel has.");
	}
}

/* Says so if the code that crashed is only a bystander. */
static void read_bystander(const struct finding *finding, struct words *words)
{
	const struct frame_name *crashed = backtrace_culprit(finding->stack, SIZE_MAX);
	const struct sites *sites = &finding->sites;
	uint64_t elsewhere = 0;

	if (!crashed || !crashed->module || finding->caused_by->cause == CAUSE_MAP_COUNT)
		return;
	for_each_site(site, sites) {
		const struct frame_name *holder = backtrace_culprit(site->stack, site->depth);

		if (holder && !site->grew_heap &&
		    (!holder->module || strcmp(holder->module, crashed->module) != 0))
			elsewhere += site->bytes;
	}
	if (percent(elsewhere, sites->total_bytes) >= 100 - SMALL_SHARE_PERCENT)
		add_text(words->reading, "%s crashed, but holds almost none of the memory. ",
			 base_name(crashed->module));
}

static void read_link(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	enum call made = finding->caused_by->limit.request.call;
	const char *call = call_name(made);
	const char *where = crash->same_thread ? "this thread" : "another thread";
	bool is_late = crash->since_failure_ns > FAILURE_TO_DEATH_NS && !crash->last_words[0];
	bool allocates =
		finding->caused_by->cause != CAUSE_POLICY && made != CALL_FORK && made != CALL_EXECVE;

	if (crash->in_exec)
		return;
	if (finding->cause == CAUSE_NULL_POINTER)
		add_text(words->reading, "%s is NULL%+lld just after a failed %s on %s. ",
			 ADDRESS(crash->address),
			 finding->process.bits == 32 && crash->address > INT32_MAX
				 ? (int32_t)crash->address
				 : (long long)crash->address,
			 allocates ? "allocation" : call, where);
	else if (finding->cause == CAUSE_MAP_FAILED_USED && made == CALL_SHMGET)
		add_text(words->reading,
			 "It went on to shmat, and used the -1 that this returned as an address. ");
	else if (finding->cause == CAUSE_MAP_FAILED_USED)
		add_text(words->reading,
			 "It used MAP_FAILED (-1), which the failed %s returned, as an address. ", call);
	else if (finding->cause == CAUSE_PROTECTION && crash->access == ACCESS_EXECUTE)
		add_text(words->reading, "It jumped into memory that the failed %s was to make executable. ",
			 call);
	else if (finding->cause == CAUSE_PROTECTION)
		add_text(words->reading, "It used memory that the failed %s was to make accessible. ", call);
	else if (is_late)
		add_text(words->reading,
			 "It took %s to end after the failed %s, and got next to no memory meanwhile. ",
			 DURATION(crash->since_failure_ns), call);
	else if (finding->cause == CAUSE_ABORT)
		add_text(words->reading, "It aborted just after the failed %s on %s. ", call, where);
	else if (crash->last_words[0])
		add_text(words->reading, "The failed %s became the error that it exited with. ", call);
	else
		add_text(words->reading,
			 "It exited just after the failed %s, with no like call succeeding since. ", call);
	if (finding->cause != CAUSE_ABORT && finding->cause != CAUSE_GAVE_UP)
		read_bystander(finding, words);
}

static void describe_crash(struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const struct finding *cause = finding->caused_by;

	if (finding_is_from_log(finding)) {
		describe_logged_crash(finding, words);
		return;
	}
	set_text(words->summary, finding->cause == CAUSE_GAVE_UP ? "gave up: " : "crashed: ");
	if (!cause) {
		describe_unlinked(finding, words);
	} else if (cause->kind == KIND_MAP_FAILED) {
		if (!cause_is_limit(cause->cause))
			add_text(words->summary, "%s failed: ", call_name(cause->limit.request.call));
		if (cause->cause == CAUSE_GPU_MEMORY)
			describe_full_card(cause, finding, words);
		else
			describe_limit_cause(cause, words);
		read_link(finding, words);
		describe_limit_advice(cause, finding);
	} else if (cause->kind == KIND_RUNTIME_LIMIT) {
		describe_runtime_limit(cause, words);
	} else {
		if (finding->cause != CAUSE_GAVE_UP)
			describe_unlinked(finding, words);
		describe_gpu_behind_death(finding, words);
	}
	if (crash->reason == REASON_SHADOW_MEMORY)
		return;
	if (crash->through_handler && finding->cause == CAUSE_STACK_OVERFLOW &&
	    !crash->handler_switches_stack && crash->ending.signal == SIGSEGV)
		add_text(words->reading, "Its handler could not run, for want of an alternate stack. ");
	else if (crash->through_handler && crash->ending.signal)
		add_text(words->reading, "Its own handler caught the fault, and then ended it with %s. ",
			 signal_name(crash->ending.signal).text);
	else if (crash->through_handler)
		add_text(words->reading, "Its own handler caught the fault, and then exited with status %d. ",
			 crash->ending.exit_code);
}

static void add_mapping(struct sheet *sheet, const struct finding *finding)
{
	const struct crash_evidence *crash = &finding->crash;
	const struct named_area *area = &crash->area;
	bool holds_address = crash->address - area->start < area->end - area->start &&
			     finding->cause != CAUSE_USE_AFTER_UNMAP;

	sheet_row(sheet, "Range", "%s at %s, %s, %s", BYTES(area->end - area->start), ADDRESS(area->start),
		  permissions_name(area->vm_flags),
		  holds_address && crash->file[0] ? crash->file
		  : area->name[0]		  ? area->name
						  : "anonymous");
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	static const char *const doing[] = {"at", "reading", "writing", "executing"};
	const struct crash_evidence *crash = &finding->crash;
	const struct identity *process = &finding->process;
	char row[768];

	if (finding->caused_by && finding->caused_by->kind == KIND_MAP_FAILED && finding_is_from_log(finding))
		sheet_row(sheet, "Failed", "%s", finding->caused_by->words.summary);
	else if (finding->caused_by && finding->caused_by->kind == KIND_MAP_FAILED)
		add_limit_rows(sheet, finding->caused_by, finding, false);
	else if (finding->caused_by && finding->caused_by->kind == KIND_RUNTIME_LIMIT)
		add_runtime_limit_rows(sheet, finding->caused_by, finding);
	else if (finding->caused_by)
		sheet_row(sheet, "GPU", "%s earlier: %s",
			  crash->has_cause ? DURATION(crash->since_failure_ns) : "a little",
			  finding->caused_by->words.summary);
	sheet_prose(sheet, "Said", crash->last_words);

	/* A runtime that aborts does so where it was refused. */
	bool is_told = finding->caused_by && finding->caused_by->stack &&
		       (!crash->signal || finding->caused_by->kind == KIND_RUNTIME_LIMIT);

	if (!crash->signal) {
		bool has_stack = finding->stack && !is_told;

		sheet_row(sheet, "Exit", "status %d%s%s", crash->ending.exit_code, has_stack ? "   " : "",
			  has_stack ? backtrace_line(finding->stack, SIZE_MAX, false).text : "");
		return;
	}
	set_text(row, "%s", signal_name(crash->signal).text);
	if (crash->has_address)
		add_text(row, " %s %s", doing[crash->access], ADDRESS(crash->address));
	if (process->pid && process->tid && process->tid != process->pid)
		add_text(row, " on thread %s (%u)", process->thread, process->tid);
	if (crash->area.end)
		add_mapping(sheet, finding);
	for (enum deed deed = 0; deed < DEEDS; deed++)
		sheet_deed(sheet, deed_label(deed), &finding->deeds[deed]);
	if (!is_told && !crash->in_exec && (finding->stack || !finding_is_from_log(finding)))
		add_text(row, "   %s",
			 backtrace_line(finding->stack, SIZE_MAX, finding->cause != CAUSE_ABORT).text);
	if (crash->logged.has_mapping_offset)
		add_text(row, ", %s into its code", ADDRESS(crash->logged.mapping_offset));
	sheet_row(sheet, "Crash", "%s", row);
	sheet_prose(sheet, "Fault", finding->words.access);
}

const struct kind_words crash_words = {describe_crash, add_rows};
