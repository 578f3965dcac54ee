/* Follows NVIDIA's driver as it comes and goes, and what each process asks of it. */
#include <errno.h>

#include "user/diagnose/gpu/gpu.h"
#include "user/engine/state.h"

void engine_follow_driver(struct engine *engine)
{
	struct gpu_state *gpu = &engine->gpu;
	uint64_t instance = module_instance("nvidia");

	if (probes_follow_modules(engine->probes))
		engine_note_hooks(engine);
	if (instance && instance != gpu->driver_instance) {
		gpu->layout = nvidia_read_layout();
		card_survey_start(&gpu->survey);
	}
	gpu->driver_instance = instance;
	card_survey_collect(&gpu->survey, &gpu->log.cards);
}

void engine_enlist_gpu_user(struct engine *engine, struct process *process, uint64_t devices)
{
	if (!process->gpu.prev)
		DL_APPEND2(engine->gpu.users, process, gpu.prev, gpu.next);
	process->gpu.devices |= devices;
}

void engine_forget_gpu_user(struct engine *engine, struct process *process)
{
	if (process->gpu.prev)
		DL_DELETE2(engine->gpu.users, process, gpu.prev, gpu.next);
	gpu_ranges_clear(&process->gpu.ranges);
	process->gpu = (struct gpu_use){0};
}

static void on_shortage(struct engine *engine, struct process *process, const struct gpu_call *call,
			struct finding finding)
{
	struct gpu_use *use = &process->gpu;

	diagnose_gpu_shortage(call, &finding);
	use->shortage_ns = finding.time_ns;
	use->shortage_bytes = call->bytes;
	use->recovered = false;
	if (!use->shortage) {
		use->shortage = fold_new(&finding);
		LL_PREPEND(process->folds, use->shortage);
		engine_tell_fold(engine, process, use->shortage);
		return;
	}
	engine_count_repeats(engine, use->shortage, 1, finding.time_ns);
	/* A death's report should show the attempt that it followed. */
	finding_release(&use->shortage->finding);
	use->shortage->finding.limit = finding.limit;
	use->shortage->finding.stack = finding.stack;
}

static void tell_call(struct engine *engine, const struct process *process,
		      const struct wire_gpu_call *record, const struct gpu_call *call)
{
	struct wire_call shown = {
		.header = record->header,
		.request = {.call = call->call,
			    .address = call->start,
			    .length = call->bytes,
			    .error = call->out_of_memory ? ENOMEM : 0},
	};

	engine->output->call(engine->output, &process->identity, &shown);
}

void engine_on_gpu_call(struct engine *engine, struct process *process, const struct wire_gpu_call *record,
			struct origin *origin)
{
	struct gpu_use *use = &process->gpu;
	struct gpu_call call;

	/* A CUDA program loads the driver itself, and may be the first to. */
	if (record->command == UVM_INITIALIZE || !use->devices)
		engine_follow_driver(engine);
	engine_enlist_gpu_user(engine, process, WIRE_GPU_CONTROL);
	if (record->command == UVM_INITIALIZE)
		use->ranges.opened_ns = record->header.time_ns;
	if (!nvidia_call_decode(&engine->gpu.layout, record, &call))
		return;
	if (engine->config.events)
		tell_call(engine, process, record, &call);
	origin->call = call.call;
	gpu_ranges_apply(&use->ranges, &call, origin);
	if (call.out_of_memory) {
		struct finding finding = finding_about(process, &record->header);

		identity_set_thread(&finding.process, &record->header, &record->origin);
		finding.stack =
			stack_ref(origin->stack) ?: stack_from_ip(record->origin.ip, process->space->code);
		on_shortage(engine, process, &call, finding);
	} else if (use->shortage && call.call == use->shortage->finding.limit.request.call &&
		   call.bytes >= use->shortage_bytes / 2) {
		use->recovered = true;
	}
}

void engine_on_gpu_mapping(struct engine *engine, struct process *process,
			   const struct wire_gpu_mapping *record, struct origin *origin)
{
	engine_enlist_gpu_user(engine, process, WIRE_GPU_UVM);
	origin->call = record->call == CALL_MMAP ? CALL_MMAP : CALL_MUNMAP;
	gpu_ranges_unmap_managed(&process->gpu.ranges, record->start, record->end, origin);
	if (record->managed)
		gpu_ranges_map_managed(&process->gpu.ranges, record->start, record->end, origin);
}

/* The kernel repeats the CPU's access until there is memory, so the program never hears of it. */
static void on_fault_shortage(struct engine *engine, struct process *process,
			      const struct wire_gpu_fault *record)
{
	if (record->by_cpu && process_gpu_shortage(process, record->header.time_ns)) {
		engine_count_repeats(engine, process->gpu.shortage, 1, record->header.time_ns);
		return;
	}
	on_shortage(engine, process, &(struct gpu_call){.call = CALL_GPU_PAGE_FAULT, .bytes = WIRE_PAGE},
		    finding_about(process, &record->header));
	process->gpu.recovered = record->by_cpu;
}

void engine_on_gpu_fault(struct engine *engine, struct process *process, const struct wire_gpu_fault *record)
{
	struct gpu_event event = {
		.place.time_ns = record->header.time_ns,
		.source = GPU_UVM,
		.reports = 1,
		.host_pid = process->host_pid,
		.names_channel = true,
		.by_cpu = record->by_cpu,
		.has_address = true,
		.address = record->address & ~(WIRE_PAGE - 1),
		.uvm_reason =
			record->reason && record->reason < UVM_REASONS ? record->reason : UVM_INTERNAL_ERROR,
	};

	if (event.uvm_reason == UVM_OUT_OF_MEMORY) {
		on_fault_shortage(engine, process, record);
		if (event.by_cpu)
			return;
	}
	/* The report waits for the Xid 31 that usually follows, and the ranges can change meanwhile. */
	gpu_log_settle(&engine->gpu.log, record->header.time_ns);
	if (!gpu_log_names(&engine->gpu.log, process->host_pid))
		process->gpu.fatal_fault_ns = 0;
	process->gpu.fatal_fault_ns = process->gpu.fatal_fault_ns ?: record->header.time_ns;
	gpu_log_add(&engine->gpu.log, GPU_PART_FIRST, &event);
}
