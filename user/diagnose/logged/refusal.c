#include "user/diagnose/logged/logged.h"

/* Runtimes probe with huge requests. The default mode of overcommit refuses only what exceeds RAM and swap.
 */
#define SURELY_NO_PROBE (64 * MIB)

static enum severity severity_of(const struct refusal_line *line)
{
	const struct logged_refusal *logged = &line->logged;
	bool may_well_cope =
		logged->request == REQUEST_NVIDIA || logged->could_not_wait || logged->not_enforced ||
		logged->lack == LACK_SANE_SIZE ||
		(logged->request == REQUEST_COMMIT && (!line->bytes || line->bytes > SURELY_NO_PROBE));

	return may_well_cope ? SEVERITY_NOTICE : SEVERITY_WARNING;
}

void diagnose_logged_refusal(const struct refusal_line *line, struct finding *finding)
{
	static const enum cause causes[] = {
		[REQUEST_PAGES] = CAUSE_KERNEL_MEMORY, [REQUEST_VMALLOC] = CAUSE_KERNEL_MEMORY,
		[REQUEST_COMMIT] = CAUSE_OVERCOMMIT,   [REQUEST_DATA] = CAUSE_RLIMIT_DATA,
		[REQUEST_TASK] = CAUSE_PIDS_LIMIT,     [REQUEST_NVIDIA] = CAUSE_GPU_MEMORY,
	};
	enum logged_request request = line->logged.request;

	*finding = (struct finding){
		.kind = KIND_MAP_FAILED,
		.cause = causes[request],
		.severity = severity_of(line),
		.certain = true,
		.count = line->place.repeats ?: 1,
		.time_ns = line->place.time_ns,
		.place = line->place,
	};
	finding->limit = (struct limit_evidence){
		.logged = line->logged,
		.requested = line->bytes,
		.limit = line->limit,
		.has_order = request == REQUEST_PAGES,
		.order = line->order,
		.vendor = request == REQUEST_NVIDIA ? "nvidia" : NULL,
		.gpu_status = request == REQUEST_NVIDIA ? "NV_ERR_NO_MEMORY" : NULL,
	};
	set_text(finding->limit.cgroup, "%s", line->cgroup);
	name_logged_thread(&finding->process, line->tid, line->thread);
}

bool is_same_refusal(const struct finding *first, const struct finding *second)
{
	const struct limit_evidence *a = &first->limit, *b = &second->limit;

	if (first->kind != second->kind)
		return false;
	/* The kernel's rate limit leaves only the last line of most reports. */
	if (first->kind == KIND_OOM_KILL)
		return second->cause == CAUSE_UNKNOWN ||
		       (first->cause == second->cause &&
			strcmp(first->oom.limit_cgroup, second->oom.limit_cgroup) == 0);
	if (a->logged.request != b->logged.request || a->order != b->order ||
	    a->logged.lack != b->logged.lack || first->severity != second->severity ||
	    strcmp(a->cgroup, b->cgroup) != 0)
		return false;
	/* An interrupt's request is logged under whoever was running. */
	if (first->cause == CAUSE_KERNEL_MEMORY)
		return a->logged.could_not_wait || strcmp(first->process.comm, second->process.comm) == 0;
	return first->process.tid == second->process.tid;
}

bool refusal_explains(const struct finding *refusal, const struct finding *crash)
{
	return (refusal->cause == CAUSE_OVERCOMMIT || refusal->cause == CAUSE_RLIMIT_DATA) &&
	       !refusal->limit.logged.not_enforced && refusal->process.tid &&
	       refusal->process.tid == crash->process.tid &&
	       (crash->cause == CAUSE_NULL_POINTER || crash->cause == CAUSE_MAP_FAILED_USED ||
		crash->cause == CAUSE_ABORT);
}
