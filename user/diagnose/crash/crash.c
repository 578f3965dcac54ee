#include "user/diagnose/crash/crash.h"

#include <errno.h>
#include <signal.h>

#include "user/base/machine.h"
#include "user/diagnose/crash/suspect.h"
#include "user/diagnose/runtime/runtime.h"

/* From a refusal to the last output: a training job saves and uploads on its way out. */
#define LONGEST_GPU_UNWINDING (30 * SECOND)

/* An exception passes through the program's cleanup before it is printed. */
#define FAILURE_TO_MESSAGE (10 * SECOND)

static void blame(struct finding *finding, const struct suspect *suspect)
{
	finding->caused_by = suspect->failure;
	finding->crash.since_failure_ns = suspect->age_ns;
	finding->crash.same_thread = suspect->same_thread;
}

static bool returns_address(const struct finding *failure)
{
	enum call call = failure->limit.request.call;

	/* What shmget returns goes to shmat. */
	return call == CALL_MMAP || call == CALL_MREMAP || call == CALL_SHMAT || call == CALL_SHMGET;
}

static bool is_map_failed(const struct signal_event *signal, const struct crash_evidence *evidence,
			  uint64_t top, const struct suspect *suspect)
{
	if (evidence->has_address && evidence->address == top)
		return true;
	if (!suspect->failure || !returns_address(suspect->failure) || !suspect->same_thread)
		return false;
	/* At a limit the call was probably malloc's, which gives NULL. No allocator hides a plain mistake. */
	if (!signal->holds_map_failed && (cause_is_limit(suspect->failure->cause) ||
					  suspect->age_ns > ONE_ATTEMPT || !evidence->has_address))
		return false;
	/* An access that wraps round the top is a protection fault, which has no address. */
	if (!evidence->has_address)
		return suspect->age_ns <= FAILURE_TO_DEATH_NS;
	/* A field of the would-be mapping lies one byte short of its aligned offset. */
	return evidence->address < suspect->failure->limit.requested && evidence->address % 2 == 1;
}

static void diagnose_segfault(const struct signal_event *signal, const struct suspect *suspect,
			      struct finding *finding)
{
	const struct crash_evidence *evidence = &finding->crash;
	uint64_t top = finding->process.bits == 32 ? UINT32_MAX : UINT64_MAX;
	bool unmapped = evidence->has_address && signal->code == SEGV_MAPERR;

	if (is_map_failed(signal, evidence, top, suspect)) {
		finding->cause = CAUSE_MAP_FAILED_USED;
		if (suspect->failure && returns_address(suspect->failure))
			blame(finding, suspect);
		finding->certain = finding->caused_by && evidence->address == top;
	} else if (unmapped &&
		   (evidence->address < NULL_PAGES_END || evidence->address > top - SMALL_PAGE_BYTES)) {
		finding->cause = CAUSE_NULL_POINTER;
		if (withheld_memory(suspect))
			blame(finding, suspect);
		finding->certain = evidence->address < NULL_PAGES_END &&
				   (!finding->caused_by || leaves_no_doubt(suspect));
	} else if (unmapped && withheld_memory(suspect) && suspect->same_thread &&
		   evidence->address < suspect->failure->limit.requested) {
		/* Far into a block that was never got. */
		finding->cause = CAUSE_NULL_POINTER;
		blame(finding, suspect);
	}
}

static void diagnose_abort(const struct suspect *suspect, struct finding *finding)
{
	finding->cause = CAUSE_ABORT;
	finding->certain = true;
	if (led_to_abort(suspect)) {
		blame(finding, suspect);
		finding->certain = leaves_no_doubt(suspect);
	}
}

/* Its registers are the old program's and its memory is the new one's, so neither says anything. */
static void diagnose_failed_exec(const struct fault *fault, const struct suspect *suspect,
				 struct finding *finding)
{
	finding->certain = finding->crash.in_exec = true;
	finding->crash.has_ip = false;
	finding_drop_stacks(finding);
	if (suspect->failure && suspect->same_thread && suspect->failure->limit.request.call == CALL_EXECVE &&
	    exec_was_fatal(&suspect->failure->limit.request))
		blame(finding, suspect);
	else if (fault->has_registers && (uint32_t)-fault->registers[0] <= EHWPOISON)
		finding->crash.exec_error = (int)-fault->registers[0];
}

static void read_fault(const struct fault *fault, struct finding *finding)
{
	const struct signal_event *signal = &fault->signal;
	struct crash_evidence *evidence = &finding->crash;
	bool memory_fault = (signal->number == SIGSEGV || signal->number == SIGBUS) && signal->code > 0;
	bool is_shadow_stack = signal->number == SIGSEGV && signal->code == SEGV_SHADOW_STACK;
	/* The thread's last fault has nothing to do with a machine check. */
	bool is_machine_check =
		signal->number == SIGBUS && (signal->code == BUS_MCEERR_AO || signal->code == BUS_MCEERR_AR);

	finding->time_ns = signal->header.time_ns;
	finding->stack = stack_ref(fault->stack);
	identity_set_thread(&finding->process, &signal->header);
	evidence->signal = signal->number;
	evidence->has_ip = true;
	evidence->ip = signal->header.ip;
	evidence->around = signal->around;
	text_clean(evidence->file, sizeof(evidence->file), fault->file ?: "", PATH_SIZE);
	evidence->through_handler = fault->state != FAULT_FATAL;
	evidence->handler_switches_stack = signal->handler_switches_stack;
	evidence->raised = signal->code <= 0;
	evidence->code = signal->code;
	evidence->has_address = memory_fault && signal->code != SI_KERNEL && !is_shadow_stack;
	evidence->address = evidence->has_address ? signal->address : 0;
	if (evidence->has_address && signal->trap == TRAP_PAGE_FAULT && !is_machine_check) {
		evidence->has_error_code = !ON_ARM64;
		evidence->error_code = signal->error_code;
		evidence->access = access_of_error_code(signal->error_code);
	}
}

static void diagnose_fault(const struct process *process, const struct fault *fault, struct finding *finding)
{
	const struct signal_event *signal = &fault->signal;
	struct suspect suspect = find_suspect(process, &signal->trouble, &signal->header);

	read_fault(fault, finding);
	if (signal->in_exec) {
		diagnose_failed_exec(fault, &suspect, finding);
	} else if ((signal->number == SIGSEGV || signal->number == SIGBUS) && signal->code > 0) {
		if (signal->number == SIGSEGV && signal->code != SEGV_SHADOW_STACK && !signal->in_call)
			diagnose_segfault(signal, &suspect, finding);
		if (finding->cause == CAUSE_UNKNOWN)
			diagnose_bad_access(fault, process->space, finding);
		/* A reservation whose commit was refused, or code that was never made executable. */
		if (finding->cause == CAUSE_PROTECTION && finding->crash.area.end && !finding->crash.guard &&
		    withheld_access(&suspect, &finding->crash))
			blame(finding, &suspect);
	} else if (signal->number == SIGABRT) {
		diagnose_abort(&suspect, finding);
	} else if (signal->number == SIGILL || signal->number == SIGTRAP) {
		/* V8, Chromium and Swift abort by a trapping instruction. */
		diagnose_abort(&suspect, finding);
		finding->cause = finding->caused_by ? CAUSE_ABORT : CAUSE_UNKNOWN;
		finding->certain = false;
	}
}

/* timeout and sudo, for two, end themselves by whatever signal ended their command. */
static bool only_mirrors_child(const struct process *process, const struct fault *fault)
{
	return fault->signal.code <= 0 && process->child_signal &&
	       fault->signal.number == process->child_signal &&
	       fault->signal.header.time_ns < process->child_death_ns + FAILURE_TO_DEATH_NS;
}

static bool diagnose_ending(const struct process *process, const struct exit_event *exit,
			    struct finding *finding)
{
	int status = exit->status;
	struct burst burst = burst_ending_in(process, status);

	/* The sanitizer's handler then faults without end, until something else ends the process. */
	for (size_t i = process->fault_count; i--;)
		if (is_under_sanitizers_range(&process->faults[i].signal))
			burst = (struct burst){&process->faults[i], false};
	if (burst.first && only_mirrors_child(process, burst.first))
		return false;
	if (burst.first && burst.first->signal.number != QUIT_SIGNAL) {
		diagnose_fault(process, burst.first, finding);
		finding->certain &= !burst.doubtful;
		return true;
	}
	if (WIFSIGNALED(status)) {
		finding->crash.signal = WTERMSIG(status);
		return WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGBUS;
	}

	struct suspect suspect = find_suspect(process, &exit->trouble, &exit->header);

	finding->cause = CAUSE_GAVE_UP;
	if (led_to_exit(&suspect, WEXITSTATUS(status)))
		blame(finding, &suspect);
	return WEXITSTATUS(status);
}

static void blame_fold(struct finding *finding, struct fold *fold)
{
	blame(finding, &(struct suspect){
			       .failure = &fold->finding,
			       .age_ns = subtract_capped(finding->time_ns, fold->latest_ns),
			       .same_thread = fold->finding.process.tid == finding->process.tid,
		       });
}

/* With the program's word for it, a later success of a like size proves no recovery. */
static void blame_refusal(const struct process *process, const struct exit_event *exit,
			  struct finding *finding)
{
	struct suspect suspect = find_suspect(process, &exit->trouble, &exit->header);

	if (!suspect.failure || !cause_is_limit(suspect.failure->cause) ||
	    exit->trouble.failed_ns + FAILURE_TO_MESSAGE < process->last_words->time_ns)
		return;
	suspect.age_ns = subtract_capped(finding->time_ns, exit->trouble.failed_ns);
	blame(finding, &suspect);
}

static void hear_last_words(const struct process *process, const struct exit_event *exit,
			    struct finding *finding)
{
	const struct last_words *words = process->last_words;

	set_text(finding->crash.last_words, "%s", words->text);
	finding->crash.reason = words->reason;
	finding->stack = finding->stack ?: stack_ref(words->stack);
	if (finding->cause == CAUSE_UNKNOWN || reason_is_corruption(words->reason))
		finding->cause = CAUSE_ABORT;
	if (reason_is_corruption(words->reason) || words->of_gpu)
		finding->caused_by = NULL;
	else if (words->reason == REASON_ALLOCATION_FAILED && !words->refusal.runtime && !finding->caused_by)
		blame_refusal(process, exit, finding);
	/* Only a failure that it may have coped with leaves a doubt. */
	if (finding->cause == CAUSE_ABORT &&
	    (!finding->caused_by || words->reason == REASON_ALLOCATION_FAILED))
		finding->certain = true;
}

static void blame_runtime(const struct process *process, struct finding *finding)
{
	const struct runtime_refusal *said =
		finding->crash.last_words[0] ? &process->last_words->refusal : NULL;
	struct fold *fold = process_runtime_limit(process, said ? cause_of_pool(said->pool) : CAUSE_UNKNOWN);

	/* A runtime that is refused by the kernel reports that as a full heap. */
	if (!fold || (said && !said->runtime) ||
	    (finding->caused_by && finding->caused_by->severity > SEVERITY_NOTICE))
		return;

	const struct last_words *words = process->last_words;
	bool spoke_of_else = words && words->time_ns > fold->latest_ns && !words->mention_memory;

	if (said || (!spoke_of_else && finding->time_ns <= fold->latest_ns + FAILURE_TO_DEATH_NS &&
		     finding->crash.ending.exit_code <= FIRST_SIGNAL_STATUS)) {
		blame_fold(finding, fold);
		finding->certain &= said != NULL;
	}
}

/* Whether the program chose to end, as against one that a bad access ended. */
static bool ended_itself(const struct finding *finding)
{
	return finding->cause == CAUSE_ABORT || finding->cause == CAUSE_GAVE_UP ||
	       finding->crash.signal == SIGILL || finding->crash.signal == SIGTRAP;
}

/* With the program's word for it, a later success proves no recovery. */
static bool blame_gpu_as_said(const struct process *process, struct finding *finding)
{
	const struct gpu_use *use = &process->gpu;
	const struct last_words *words = finding->crash.last_words[0] ? process->last_words : NULL;

	if (!words || !words->of_gpu || !use->shortage ||
	    use->shortage_ns + LONGEST_GPU_UNWINDING < words->time_ns)
		return false;
	blame_fold(finding, use->shortage);
	finding->certain = finding->cause == CAUSE_ABORT;
	return true;
}

static void blame_gpu(const struct process *process, struct fold *gpu_error, struct finding *finding)
{
	struct fold *shortage = process_gpu_shortage(process, finding->time_ns);
	bool unchecked = finding->cause == CAUSE_GAVE_UP || finding->cause == CAUSE_ABORT ||
			 finding->cause == CAUSE_NULL_POINTER;
	const struct last_words *words = process->last_words;
	bool named_another_error = words && words->time_ns > process->gpu.shortage_ns &&
				   words->complaint.error && !words->complaint.of_memory;
	struct fold *fold = gpu_error ?: unchecked && !named_another_error ? shortage : NULL;

	if (!gpu_error && blame_gpu_as_said(process, finding))
		return;
	if (!fold || (finding->caused_by && finding->caused_by->severity > SEVERITY_NOTICE))
		return;
	blame_fold(finding, fold);
	finding->certain = false;
}

bool diagnose_crash(const struct process *process, const struct exit_event *exit, struct fold *gpu_error,
		    struct finding *finding)
{
	finding->kind = KIND_CRASH;
	finding->cause = CAUSE_UNKNOWN;
	finding->severity = SEVERITY_CRITICAL;
	finding->crash = (struct crash_evidence){
		.ending = ending_of(exit->status),
		.ignored_hints = exit->totals.ignored_hints,
	};
	if (!diagnose_ending(process, exit, finding))
		return false;
	if (ended_itself(finding) && process->last_words && process->last_words->text[0])
		hear_last_words(process, exit, finding);
	if (ended_itself(finding))
		blame_runtime(process, finding);
	if (!reason_is_corruption(finding->crash.reason))
		blame_gpu(process, gpu_error, finding);
	return finding->cause != CAUSE_GAVE_UP || finding->caused_by || finding->crash.last_words[0];
}

bool crash_is_about_memory(const struct finding *finding)
{
	return finding->caused_by || finding->crash.signal == SIGSEGV || finding->crash.signal == SIGBUS ||
	       reason_is_corruption(finding->crash.reason) ||
	       finding->crash.reason == REASON_ALLOCATION_FAILED ||
	       finding->crash.reason == REASON_SHADOW_MEMORY;
}
