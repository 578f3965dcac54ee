/* The verdict on a failed call, from the checks in refusal/. */
#include "user/diagnose/limit/limit.h"

#include <sys/mman.h>

#include "user/diagnose/limit/refusal/checks.h"

/* A request this much smaller than its window should fit; not to is more than a probe's bad luck. */
#define SMALL_REQUEST_SHARE 16

/* No machine has this much, and a pointer that is taken for a size is more. */
#define ABSURD_SIZE (32 * 1024 * GIB)

static void run_checks(struct checks *checks)
{
	enum call call = checks->request->call;

	/* A call that never ran met no limit. */
	if (checks->obstacles->filtering == FILTER_REFUSED)
		return;
	if (call == CALL_FORK)
		check_fork(checks);
	else if (call == CALL_EXECVE)
		check_execve(checks);
	else if (call == CALL_SHMGET)
		check_shmget(checks);
	else
		check_mapping_call(checks);
}

/* How far below zero the size is, if it looks like a negative number of the process's word size. Otherwise 0.
 */
static uint64_t size_below_zero(const struct limit_evidence *evidence)
{
	uint64_t space = evidence->usage.address_space;

	if (space && space <= 4 * GIB && evidence->requested < 4 * GIB)
		return evidence->requested > 4 * GIB - 256 * MIB ? 4 * GIB - evidence->requested : 0;
	return evidence->requested > INT64_MAX ? -evidence->requested : 0;
}

/* Sanitizers and runtimes reserve terabytes on purpose, and probe for how many they can have. */
static void judge_size(struct limit_evidence *evidence)
{
	const struct call_request *request = &evidence->request;
	bool only_reserves = request->call == CALL_MMAP &&
			     (!(request->prot & PROT_WRITE) || request->flags & MAP_NORESERVE);

	/* The program did not compute these. */
	if (request->call == CALL_FORK || request->call == CALL_EXECVE)
		return;
	evidence->below_zero = size_below_zero(evidence);
	evidence->corrupt_size =
		evidence->below_zero || (evidence->requested >= ABSURD_SIZE && !only_reserves);
}

static enum severity severity_of(const struct failure_event *failure, const struct finding *finding)
{
	const struct limit_evidence *evidence = &finding->limit;
	bool used_up = evidence->has_amounts && percent(evidence->used, evidence->limit) >= USED_UP_PERCENT;

	if (finding->cause == CAUSE_FRAGMENTATION)
		used_up = evidence->requested <= evidence->limit / SMALL_REQUEST_SHARE;
	/* Nobody forks as a probe, but a sandbox may forbid it on purpose. */
	if (failure->request.call == CALL_FORK)
		used_up = finding->cause != CAUSE_POLICY && (!evidence->has_amounts || evidence->limit);
	if (failure->has_fallback || !finding_is_possible(KIND_MAP_FAILED, finding->cause, SEVERITY_WARNING))
		return SEVERITY_NOTICE;
	return used_up ? SEVERITY_WARNING : SEVERITY_NOTICE;
}

void diagnose_map_failed(const struct failure_event *failure, const struct machine *machine,
			 struct finding *finding)
{
	struct checks checks = {failure, &failure->request, &failure->usage, &failure->obstacles,
				machine, finding,	    false,	     0};

	finding->kind = KIND_MAP_FAILED;
	finding->cause = CAUSE_UNKNOWN;
	finding->limit = (struct limit_evidence){
		.request = failure->request,
		.usage = failure->usage,
		.obstacles = failure->obstacles,
		.requested = failure->request.length,
		.window_end = failure->window.high,
		.overcommit_mode = machine->overcommit_mode,
	};
	run_checks(&checks);
	finding->certain = checks.failed == 1;
	/* An mremap that may not move needs no limit to fail. */
	checks.lenient = failure->request.call != CALL_MREMAP || failure->request.flags & MREMAP_MAYMOVE;
	if (!checks.failed && checks.lenient)
		run_checks(&checks);
	if (!checks.failed)
		check_policy(&checks);
	judge_size(&finding->limit);
	finding->limit.free = subtract_capped(finding->limit.limit, finding->limit.used);
	finding->severity = severity_of(failure, finding);
}

bool map_failed_is_news(const struct finding *finding)
{
	return finding->cause != CAUSE_UNKNOWN || finding->limit.request.error == ENOMEM;
}
