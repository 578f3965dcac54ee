/* Hands each record from the probes to the part of the model or the diagnosis that it concerns. */
#include <signal.h>

#include "user/base/units.h"
#include "user/diagnose/limit/near_limit.h"
#include "user/engine/pictures.h"
#include "user/model/space/calls.h"
#include "user/symbols/elf/unwind.h"
#include "user/worker/worker.h"

/* Past this much in copied stacks, the oldest are unwound to free theirs. */
#define COPIED_STACKS_CAP (16 * MIB)

static void on_stack(struct engine *engine, struct process *process, const struct wire_stack *record)
{
	engine->newest_waiting = (engine->newest_waiting + 1) % WAITING_STACKS;

	struct waiting_stack *slot = &engine->waiting[engine->newest_waiting];

	stack_unref(slot->stack);
	*slot = (struct waiting_stack){record->header.host_tid, record->header.time_ns,
				       stack_from_wire(record, process->space->code)};
	while (stack_copied_bytes() > COPIED_STACKS_CAP)
		stack_unwind(stack_oldest_copy());
}

void engine_drop_waiting_stacks(struct engine *engine)
{
	for (size_t i = 0; i < WAITING_STACKS; i++) {
		stack_unref(engine->waiting[i].stack);
		engine->waiting[i].stack = NULL;
	}
}

/* Returns a reference, or NULL. */
static struct stack *claim_stack(struct engine *engine, const struct wire_header *header,
				 const struct wire_origin *origin)
{
	for (size_t age = 0; origin->ticket && age < WAITING_STACKS; age++) {
		struct waiting_stack *slot =
			&engine->waiting[(engine->newest_waiting + WAITING_STACKS - age) % WAITING_STACKS];
		struct stack *stack = slot->stack;

		if (stack && slot->ticket == origin->ticket && slot->host_tid == header->host_tid) {
			slot->stack = NULL;
			return stack;
		}
	}
	return NULL;
}

/* For a finding, one frame is better than none. */
static struct stack *claim_some_stack(struct engine *engine, const struct process *process,
				      const struct wire_header *header, const struct wire_origin *origin)
{
	return claim_stack(engine, header, origin) ?: stack_from_ip(origin->ip, process->space->code);
}

static struct origin *claim_origin(struct engine *engine, const struct wire_header *header,
				   const struct wire_origin *wire)
{
	struct stack *stack = claim_stack(engine, header, wire);
	struct origin *origin = origin_new(header, wire, stack);

	stack_unref(stack);
	return origin;
}

static void on_call(struct engine *engine, struct process *process, const struct wire_call *record)
{
	struct origin *origin = claim_origin(engine, &record->header, &record->origin);

	if (!record->request.error) {
		engine_before_change(engine, process, record->header.time_ns);
		space_apply_call(process->space, record, origin);
	}
	origin_unref(origin);
	if (engine->config.events)
		engine->output->call(engine->output, &process->identity, record);
}

static void on_touch(struct engine *engine, struct process *process, const struct wire_touch *record)
{
	struct origin *origin = claim_origin(engine, &record->header, &record->origin);

	origin->touched_bytes = record->bytes;
	engine_before_change(engine, process, record->header.time_ns);
	space_touch(process->space, record->address, origin);
	origin_unref(origin);
}

static void on_near_limit(struct engine *engine, struct process *process,
			  const struct wire_near_limit *record)
{
	struct finding finding = finding_about(process, &record->header);

	/* When a sweep finds it, there is no call. */
	if (record->origin.ip) {
		identity_set_thread(&finding.process, &record->header, &record->origin);
		finding.stack = claim_some_stack(engine, process, &record->header, &record->origin);
	}
	engine_note_usage(engine, process, record->header.time_ns, &record->usage);
	diagnose_near_limit(record, &finding);
	engine_publish(engine, process, &finding);
	finding_release(&finding);
}

static void on_failure(struct engine *engine, struct process *process, const struct wire_failure *record)
{
	struct stack *stack = claim_some_stack(engine, process, &record->header, &record->origin);

	engine_note_usage(engine, process, record->header.time_ns, &record->usage);
	engine_on_failure(engine, process, record, stack);
	stack_unref(stack);
}

static void on_signal(struct engine *engine, struct process *process, const struct wire_signal *record)
{
	struct stack *stack = claim_some_stack(engine, process, &record->header, &record->origin);

	if (record->origin.ticket && record->code != SEGV_ACCERR)
		engine_seek_perf_map(process);
	if (record->around.known) {
		engine_before_change(engine, process, record->header.time_ns);
		space_grow_stack(process->space, &record->around.stack);
	}
	process_add_fault(process, record, stack);
	stack_unref(stack);
}

static void on_oom_kill(struct engine *engine, struct process *process, const struct wire_oom_kill *record)
{
	struct stack *stack = claim_stack(engine, &record->header, &record->origin);

	engine_on_oom_kill(engine, process, record, stack);
	stack_unref(stack);
}

static void on_reclaim(struct engine *engine, struct process *process, const struct wire_reclaim *record)
{
	struct stack *stack = claim_some_stack(engine, process, &record->header, &record->origin);

	engine_on_reclaim(engine, process, record, stack);
	stack_unref(stack);
}

/* An Xid is read against the ranges as they were then, so what was logged before a change comes first. */
static void on_gpu_change(struct engine *engine, struct process *process, const struct wire_header *record)
{
	const struct wire_gpu_call *call = (const void *)record;
	const struct wire_gpu_mapping *mapping = (const void *)record;
	bool is_call = record->kind == WIRE_GPU_CALL;
	struct origin *origin = claim_origin(engine, record, is_call ? &call->origin : &mapping->origin);

	engine_read_log(engine, record->time_ns);
	engine_note_gpu_memory(engine, process, record->time_ns);
	if (is_call)
		engine_on_gpu_call(engine, process, call, origin);
	else
		engine_on_gpu_mapping(engine, process, mapping, origin);
	engine_note_gpu_memory(engine, process, record->time_ns);
	origin_unref(origin);
}

static void notice_loss(struct engine *engine, struct process *process, const struct wire_header *record)
{
	if (record->lost == process->lost)
		return;
	process->lost = record->lost;
	process->space->has_gaps = process->gpu.ranges.partial = true;
	process->needs_listing = engine->some_need_listing = true;
}

static void on_process_record(struct engine *engine, struct process *process,
			      const struct wire_header *record)
{
	switch ((enum wire_kind)record->kind) {
	case WIRE_MAPPING:
		engine_on_mapping(engine, process, (const void *)record);
		break;
	case WIRE_STACK:
		on_stack(engine, process, (const void *)record);
		break;
	case WIRE_CALL:
		on_call(engine, process, (const void *)record);
		break;
	case WIRE_FAILURE:
		on_failure(engine, process, (const void *)record);
		break;
	case WIRE_NEAR_LIMIT:
		on_near_limit(engine, process, (const void *)record);
		break;
	case WIRE_DETAIL:
		engine_on_detail(engine, process, (const void *)record);
		break;
	case WIRE_TOUCH:
		on_touch(engine, process, (const void *)record);
		break;
	case WIRE_SIGNAL:
		on_signal(engine, process, (const void *)record);
		break;
	case WIRE_RESUME:
		process_resume(process, (const void *)record);
		break;
	case WIRE_EXIT:
		engine_on_exit(engine, process, (const void *)record);
		break;
	case WIRE_OOM_KILL:
		on_oom_kill(engine, process, (const void *)record);
		break;
	case WIRE_KILL:
		process_note_kill(process, (const void *)record);
		break;
	case WIRE_RECLAIM:
		on_reclaim(engine, process, (const void *)record);
		break;
	case WIRE_GPU_CALL:
	case WIRE_GPU_MAPPING:
		on_gpu_change(engine, process, record);
		break;
	case WIRE_GPU_FAULT:
		engine_on_gpu_fault(engine, process, (const void *)record);
		break;
	case WIRE_PROCESS:
	case WIRE_LEVELS:
	case WIRE_CGROUP:
	case WIRE_XID:
	case WIRE_KINDS:
		break;
	}
}

/* The probes pass over memtrace itself, but take its worker for any other process. */
static bool is_of_worker(struct engine *engine, const struct wire_header *record)
{
	if (record->kind == WIRE_PROCESS && worker_pid() &&
	    ((const struct wire_process *)record)->task.pid == (uint32_t)worker_pid())
		engine->worker_host_pid = record->host_pid;
	if (!engine->worker_host_pid || record->host_pid != engine->worker_host_pid)
		return false;
	if (record->kind == WIRE_EXIT)
		engine->worker_host_pid = 0;
	return true;
}

void engine_on_record(const struct wire_header *record, void *context)
{
	struct engine *engine = context;

	/* A sweep is no event, and says nothing of how far the ring has been read. */
	if (record->kind == WIRE_LEVELS) {
		engine_note_levels(engine, (const void *)record);
		engine_on_levels(engine, (const void *)record);
		return;
	}
	if (record->kind == WIRE_CGROUP) {
		engine_note_cgroup(engine, (const void *)record);
		engine_on_cgroup(engine, (const void *)record);
		return;
	}
	engine->totals.events += record->kind != WIRE_STACK;
	engine->latest_record_ns = larger(engine->latest_record_ns, record->time_ns);
	if (record->kind == WIRE_XID) {
		engine_on_xid(engine, (const void *)record);
		return;
	}
	if (is_of_worker(engine, record))
		return;
	if (record->kind == WIRE_PROCESS) {
		engine_on_process(engine, (const void *)record);
		return;
	}

	struct process *process = engine_process(engine, record->host_pid);

	if (record->kind != WIRE_STACK && record->kind != WIRE_OOM_KILL && record->kind != WIRE_KILL &&
	    record->kind != WIRE_GPU_FAULT)
		notice_loss(engine, process, record);
	on_process_record(engine, process, record);
}
