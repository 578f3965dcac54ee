#include "user/diagnose/crash.h"

#include <signal.h>
#include <sys/wait.h>

#include "user/diagnose/burst.h"

/* The usual vm.mmap_min_addr: nothing is mapped below it, so such an address is NULL plus an offset. */
#define NULL_PAGES_END (64 * KIB)

/* A library that fails one call tries its fallbacks at once. */
#define ONE_ATTEMPT (100 * MILLISECOND)

#define TRAP_PAGE_FAULT 14
#define PAGE_FAULT_WRITE 0x2
#define PAGE_FAULT_EXECUTE 0x10

/* The failed call that a death may have followed from. */
struct suspect {
	const struct finding *failure;
	uint64_t age_ns;
	bool same_thread;
};

static bool ran_out(const struct finding *failure)
{
	return cause_is_limit(failure->cause) && failure->cause != CAUSE_HEAP_BLOCKED;
}

static struct suspect find_suspect(const struct process *process, const struct wire_trouble *trouble,
				   const struct wire_header *death)
{
	const struct storm *last = process_find_storm(process, trouble->signature);

	if (!last || trouble->recovered_ns)
		return (struct suspect){0};

	struct suspect suspect = {
		.failure = &last->fold->finding,
		.age_ns = subtract_capped(death->time_ns, trouble->failed_ns),
		.same_thread = trouble->host_tid == death->host_tid,
	};

	/* malloc's last try is often brk, which fails for a reason of its own. */
	for (size_t i = 0; i < process->storm_count && suspect.failure->cause == CAUSE_HEAP_BLOCKED; i++) {
		const struct storm *storm = &process->storms[i];

		if (storm->host_tid == trouble->host_tid && ran_out(&storm->fold->finding) &&
		    storm->last_ns + ONE_ATTEMPT >= trouble->failed_ns)
			suspect.failure = &storm->fold->finding;
	}
	return suspect;
}

static void blame(struct finding *finding, const struct suspect *suspect)
{
	finding->caused_by = suspect->failure;
	finding->crash.since_failure_ns = suspect->age_ns;
	finding->crash.same_thread = suspect->same_thread;
}

static bool returns_address(const struct finding *failure)
{
	enum call call = failure->limit.request.call;

	return call == CALL_MMAP || call == CALL_MREMAP || call == CALL_SHMAT;
}

/* Whether its caller was left with NULL or MAP_FAILED in place of memory. */
static bool withheld_memory(const struct suspect *suspect)
{
	if (!suspect->failure || suspect->age_ns > FAILURE_TO_DEATH)
		return false;
	if (suspect->failure->limit.request.call == CALL_MLOCK ||
	    suspect->failure->limit.request.call == CALL_MLOCKALL)
		return false;
	return cause_is_limit(suspect->failure->cause) ||
	       (returns_address(suspect->failure) && suspect->same_thread && suspect->age_ns <= ONE_ATTEMPT);
}

static bool is_map_failed(const struct wire_signal *signal, const struct crash_evidence *evidence,
			  uint64_t top, const struct suspect *suspect)
{
	if (evidence->has_address && evidence->address == top)
		return true;
	if (!suspect->failure || !returns_address(suspect->failure) || !suspect->same_thread ||
	    !signal->holds_map_failed)
		return false;
	/* An access that wraps round the top is a protection fault, which has no address. */
	if (!evidence->has_address)
		return suspect->age_ns <= FAILURE_TO_DEATH;
	/* A field of the would-be mapping lies one byte short of its aligned offset. */
	return evidence->address < suspect->failure->limit.requested && evidence->address % 2 == 1;
}

static void diagnose_segfault(const struct wire_signal *signal, const struct suspect *suspect,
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
	} else if (unmapped && (evidence->address < NULL_PAGES_END || evidence->address > top - WIRE_PAGE)) {
		finding->cause = CAUSE_NULL_POINTER;
		if (withheld_memory(suspect))
			blame(finding, suspect);
		finding->certain =
			evidence->address < NULL_PAGES_END && (!finding->caused_by || suspect->same_thread);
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
	if (!suspect->failure || suspect->age_ns > FAILURE_TO_DEATH)
		return;

	bool at_once = suspect->same_thread && suspect->age_ns <= ONE_ATTEMPT;

	if (at_once || cause_is_limit(suspect->failure->cause)) {
		blame(finding, suspect);
		finding->certain = at_once;
	}
}

static void read_fault(const struct fault *fault, struct finding *finding)
{
	const struct wire_signal *signal = &fault->signal;
	struct crash_evidence *evidence = &finding->crash;
	bool memory_fault = (signal->number == SIGSEGV || signal->number == SIGBUS) && signal->code > 0;

	finding->time_ns = signal->header.time_ns;
	finding->stack = stack_ref(fault->stack);
	identity_set_thread(&finding->process, &signal->header, &signal->origin);
	evidence->signal = signal->number;
	evidence->ip = signal->origin.ip;
	evidence->through_handler = fault->state != FAULT_FATAL;
	evidence->has_address = memory_fault && signal->code != SI_KERNEL;
	evidence->address = evidence->has_address ? signal->address : 0;
	if (evidence->has_address && signal->trap == TRAP_PAGE_FAULT) {
		evidence->has_error_code = true;
		evidence->error_code = signal->error_code;
		evidence->access = signal->error_code & PAGE_FAULT_EXECUTE ? ACCESS_EXECUTE
				   : signal->error_code & PAGE_FAULT_WRITE ? ACCESS_WRITE
									   : ACCESS_READ;
	}
}

static bool diagnose_signal(const struct process *process, int number, struct finding *finding)
{
	const struct fault *fault = burst_first_fault(process, number);

	finding->crash.signal = number;
	if (!fault)
		return number == SIGSEGV || number == SIGBUS;
	if (fault->signal.sent_by_other)
		return false;
	read_fault(fault, finding);

	struct suspect suspect = find_suspect(process, &fault->signal.trouble, &fault->signal.header);

	if (fault->signal.number == SIGSEGV && fault->signal.code > 0) {
		diagnose_segfault(&fault->signal, &suspect, finding);
	} else if (fault->signal.number == SIGABRT) {
		diagnose_abort(&suspect, finding);
	} else if (fault->signal.number == SIGILL || fault->signal.number == SIGTRAP) {
		/* V8, Chromium and Swift abort by a trapping instruction. */
		diagnose_abort(&suspect, finding);
		finding->cause = finding->caused_by ? CAUSE_ABORT : CAUSE_UNKNOWN;
		finding->certain = false;
	}
	return true;
}

static bool diagnose_exit(const struct process *process, const struct wire_exit *exit,
			  struct finding *finding)
{
	struct suspect suspect = find_suspect(process, &exit->trouble, &exit->header);

	finding->cause = CAUSE_GAVE_UP;
	if (!WEXITSTATUS(exit->status))
		return false;
	if (suspect.failure && suspect.age_ns <= FAILURE_TO_DEATH && cause_is_limit(suspect.failure->cause))
		blame(finding, &suspect);
	return true;
}

bool diagnose_crash(const struct process *process, const struct wire_exit *exit, struct finding *finding)
{
	finding->kind = KIND_CRASH;
	finding->cause = CAUSE_UNKNOWN;
	finding->severity = SEVERITY_CRITICAL;
	finding->crash = (struct crash_evidence){
		.status = (int)exit->status,
		.ignored_hints = exit->totals.ignored_hints,
	};
	if (WIFSIGNALED(exit->status) ? !diagnose_signal(process, WTERMSIG(exit->status), finding)
				      : !diagnose_exit(process, exit, finding))
		return false;

	const struct fold *gpu = process->gpu_trouble;
	uint64_t since_gpu = gpu ? subtract_capped(finding->time_ns, gpu->latest_ns) : UINT64_MAX;

	if (!finding->caused_by && gpu && since_gpu <= GPU_FAULT_TO_DEATH) {
		blame(finding, &(struct suspect){&gpu->finding, since_gpu, false});
		finding->certain = false;
	}
	return finding->cause != CAUSE_GAVE_UP || finding->caused_by;
}

bool crash_is_about_memory(const struct finding *finding)
{
	return finding->caused_by || finding->crash.signal == SIGSEGV || finding->crash.signal == SIGBUS;
}
