/*
 * Programs expect many refusals, and fail for many other reasons. So being recent is not enough: it counts
 * how hard the limit was, whether the program went on working, and what it said last.
 */
#include "user/diagnose/crash/suspect.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

/* Flushing, joining threads and freeing a large heap all take time. */
#define LONGEST_SHUTDOWN (30 * SECOND)

#define MOST_FOR_A_REPORT (4 * MIB)
#define WELL_USED_PERCENT 50
#define INSISTENT_TRIES 3

/* Whether `earlier`, of the same attempt, says more than `later`. */
static bool is_better_suspect(const struct storm *earlier, const struct storm *later)
{
	const struct finding *first = &earlier->fold->finding, *second = &later->fold->finding;

	/* malloc's last try is often brk, which fails for a reason of its own. */
	if (second->cause == CAUSE_HEAP_BLOCKED)
		return cause_is_limit(first->cause) && first->cause != CAUSE_HEAP_BLOCKED;
	/* The code that reports a failure needs memory too, and fails in its turn. */
	return first->cause == second->cause && first->severity >= second->severity &&
	       earlier->last_ns < later->last_ns;
}

static enum last_line judge_last_line(const struct last_words *words, const struct trouble *trouble,
				      const struct finding *failure)
{
	if (!words || words->time_ns < trouble->failed_ns)
		return SAID_NOTHING_OF_NOTE;

	int error = words->complaint.error;

	if (error == failure->limit.request.error)
		return SAID_THIS_FAILED;
	/* pthread_create turns ENOMEM into EAGAIN. The others follow from using what a failed call returned.
	 */
	if (error == ENOMEM || error == EAGAIN || error == EINVAL || error == EFAULT || error == EBADF)
		return (error == ENOMEM || words->complaint.of_memory) && cause_is_limit(failure->cause)
			       ? SAID_THIS_FAILED
			       : SAID_NOTHING_OF_NOTE;
	if (error)
		return SAID_ANOTHER_ERROR;
	return words->complaint.of_memory ? SAID_THIS_FAILED : SAID_NOTHING_OF_NOTE;
}

struct suspect find_suspect(const struct process *process, const struct trouble *trouble,
			    const struct event *death)
{
	const struct storm *best = process_find_storm(process, trouble->signature);

	if (!best)
		return (struct suspect){0};
	for (const struct storm *storm = process->storms; storm < process->storms + process->storm_count;
	     storm++)
		if (storm->host_tid == trouble->host_tid &&
		    storm->last_ns + ONE_ATTEMPT >= trouble->failed_ns && is_better_suspect(storm, best))
			best = storm;
	return (struct suspect){
		.failure = &best->fold->finding,
		.age_ns = subtract_capped(death->time_ns, trouble->failed_ns),
		.same_thread = trouble->host_tid == death->host_tid,
		.recovered = trouble->recovered_ns,
		.went_on = trouble->granted >= MOST_FOR_A_REPORT,
		.told_to_stop =
			process->kill.number == SIGTERM && process->kill.header.time_ns > trouble->failed_ns,
		.last_line = judge_last_line(process->last_words, trouble, &best->fold->finding),
	};
}

static bool only_locks(const struct finding *failure)
{
	return failure->limit.request.call == CALL_MLOCK || failure->limit.request.call == CALL_MLOCKALL;
}

bool withheld_memory(const struct suspect *suspect)
{
	if (!is_fresh(suspect) || only_locks(suspect->failure))
		return false;

	enum call call = suspect->failure->limit.request.call;

	/* These give no pointer, but their callers do: popen, dlopen, or a JIT. */
	if (call == CALL_FORK || call == CALL_EXECVE || suspect->failure->cause == CAUSE_POLICY)
		return is_immediate(suspect) && !suspect->went_on &&
		       (cause_is_limit(suspect->failure->cause) || suspect->failure->cause == CAUSE_POLICY);
	return cause_is_limit(suspect->failure->cause);
}

bool withheld_access(const struct suspect *suspect, const struct crash_evidence *crash)
{
	if (!suspect->failure)
		return false;
	if (suspect->failure->cause != CAUSE_POLICY)
		return withheld_memory(suspect) && leaves_no_doubt(suspect);

	/* The address says so, however long ago it was. */
	const struct call_request *request = &suspect->failure->limit.request;
	uint32_t needed = crash->access == ACCESS_EXECUTE ? PROT_EXEC
			  : crash->access == ACCESS_WRITE ? PROT_WRITE
							  : PROT_READ;

	if (!(request->prot & needed))
		return false;
	/* Repeats fold, and the finding has the range of only one. */
	return crash->address - request->address < request->length ||
	       (suspect->failure->count > 1 && request->call == CALL_MPROTECT && is_immediate(suspect));
}

/* As against a request that was too large by itself, as a probe's is. */
static bool was_exhausted(const struct finding *failure)
{
	const struct limit_evidence *limit = &failure->limit;

	return !only_locks(failure) &&
	       (failure->severity == SEVERITY_WARNING ||
		(limit->has_amounts && percent(limit->used, limit->limit) >= WELL_USED_PERCENT &&
		 limit->requested <= limit->used));
}

static bool ended_at_limit(const struct suspect *suspect, uint64_t prompt_ns)
{
	if (suspect->recovered || suspect->age_ns > LONGEST_SHUTDOWN)
		return false;
	if (suspect->age_ns <= ONE_ATTEMPT && suspect->failure->severity == SEVERITY_WARNING &&
	    !(suspect->went_on && suspect->last_line == SAID_ANOTHER_ERROR))
		return true;
	if (suspect->last_line == SAID_ANOTHER_ERROR)
		return false;
	if (suspect->age_ns <= prompt_ns)
		return !suspect->went_on || suspect->last_line == SAID_THIS_FAILED;
	return !suspect->went_on && !suspect->told_to_stop &&
	       (was_exhausted(suspect->failure) ||
		(suspect->last_line == SAID_THIS_FAILED && !only_locks(suspect->failure)));
}

bool led_to_abort(const struct suspect *suspect)
{
	if (!suspect->failure)
		return false;
	if (cause_is_limit(suspect->failure->cause))
		return ended_at_limit(suspect, FAILURE_TO_DEATH_NS);
	/* A hole, a policy or an unexplained ENOMEM is everyday, unless the abort comes straight after. */
	return is_immediate(suspect) && suspect->last_line != SAID_ANOTHER_ERROR &&
	       (suspect->failure->limit.request.error == ENOMEM ||
		(suspect->failure->cause == CAUSE_POLICY && !suspect->went_on));
}

bool led_to_exit(const struct suspect *suspect, int exit_code)
{
	if (!suspect->failure)
		return false;
	/* grep -P does without its JIT, and exits with 1 for no match. So it takes the program's word. */
	if (suspect->failure->cause == CAUSE_POLICY)
		return !suspect->recovered && suspect->last_line == SAID_THIS_FAILED &&
		       suspect->age_ns <= (suspect->went_on ? ONE_ATTEMPT : LONGEST_SHUTDOWN);
	/* A program that was interrupted exits as a shell would report that. */
	if (exit_code == FIRST_SIGNAL_STATUS + SIGINT || exit_code == FIRST_SIGNAL_STATUS + SIGTERM)
		return false;
	/* A program that only probes does not insist. */
	return cause_is_limit(suspect->failure->cause) &&
	       ended_at_limit(suspect,
			      suspect->failure->count >= INSISTENT_TRIES ? FAILURE_TO_DEATH_NS : ONE_ATTEMPT);
}
