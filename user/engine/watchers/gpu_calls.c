/* Follows NVIDIA's driver as it comes and goes, and what each process asks of it. */

#include "user/diagnose/gpu/gpu.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/nvidia_driver.h"

struct driver {
	uint64_t instance;
	struct card_survey survey;
};

static void follow_driver(const struct watch *watch, struct process *process, const void *data)
{
	struct driver *driver = watch->state;
	uint64_t instance = module_instance("nvidia");

	(void)probes_follow_modules(watch->probes);
	if (instance && instance != driver->instance)
		card_survey_start(&driver->survey);
	driver->instance = instance;
	card_survey_collect(&driver->survey, &watch->log->gpu.cards);
}

/* Before and after each change to its GPU ranges. */
static void note_history(const struct watch *watch, struct process *process, const struct event *event)
{
	if (watch->publisher->shows_pictures)
		gpu_ranges_sample(&process->gpu.ranges, event->time_ns);
}

/* An Xid is read against the ranges as they were then, so what was logged before a change comes first. */
static struct origin *begin_change(const struct watch *watch, struct process *process,
				   const struct event *event, enum call call)
{
	struct origin *origin = origin_new(event);

	origin->call = call;
	log_feed_read(watch->log, event->time_ns);
	note_history(watch, process, event);
	return origin;
}

static void on_shortage(const struct watch *watch, struct process *process, const struct gpu_call *call,
			struct finding *finding)
{
	struct gpu_use *use = &process->gpu;

	diagnose_gpu_shortage(call, finding);
	use->shortage_ns = finding->time_ns;
	use->shortage_bytes = call->bytes;
	use->recovered = false;
	if (!use->shortage) {
		use->shortage = fold_new(finding);
		LL_PREPEND(process->folds, use->shortage);
		publish_fold(watch->publisher, process, use->shortage);
		return;
	}
	count_repeats(watch->publisher, use->shortage, 1, finding->time_ns);
	/* A death's report should show the attempt that it followed. */
	finding_release(&use->shortage->finding);
	use->shortage->finding.limit = finding->limit;
	use->shortage->finding.stack = finding->stack;
}

static void apply_call(const struct watch *watch, struct process *process, const struct gpu_call_event *event,
		       struct origin *origin)
{
	const struct gpu_call *call = &event->call;
	struct gpu_use *use = &process->gpu;

	if (watch->settings->events)
		publish_call(watch->publisher, process,
			     &(struct call_event){event->header,
						  .request = {.call = call->call,
							      .address = call->start,
							      .length = call->bytes,
							      .error = call->out_of_memory ? ENOMEM : 0}});
	gpu_ranges_apply(&use->ranges, call, origin);
	if (call->out_of_memory) {
		struct finding finding = finding_about(process, event->header.time_ns);

		identity_set_thread(&finding.process, &event->header);
		finding.stack = some_stack(process, &event->header);
		on_shortage(watch, process, call, &finding);
	} else if (use->shortage && call->call == use->shortage->finding.limit.request.call &&
		   call->bytes >= use->shortage_bytes / 2) {
		use->recovered = true;
	}
}

static void on_call(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_call_event *event = data;
	struct origin *origin = begin_change(watch, process, &event->header, event->call.call);

	/* A CUDA program loads the driver itself, and may be the first to. */
	if (event->opens_uvm || !process->gpu.devices)
		follow_driver(watch, process, event);
	tracker_enlist_gpu_user(watch->tracker, process, GPU_DEVICE_CONTROL);
	if (event->opens_uvm)
		process->gpu.ranges.opened_ns = event->header.time_ns;
	if (event->matters)
		apply_call(watch, process, event, origin);
	note_history(watch, process, &event->header);
	origin_unref(origin);
}

static void on_mapping(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_mapping_event *event = data;
	struct origin *origin = begin_change(watch, process, &event->header,
					     event->call == CALL_MMAP ? CALL_MMAP : CALL_MUNMAP);

	tracker_enlist_gpu_user(watch->tracker, process, GPU_DEVICE_UVM);
	gpu_ranges_unmap_managed(&process->gpu.ranges, event->start, event->end, origin);
	if (event->managed)
		gpu_ranges_map_managed(&process->gpu.ranges, event->start, event->end, origin);
	note_history(watch, process, &event->header);
	origin_unref(origin);
}

/* The kernel repeats the CPU's access until there is memory, so the program never hears of it. */
static void on_fault_shortage(const struct watch *watch, struct process *process,
			      const struct gpu_fault_event *event)
{
	if (event->by_cpu && process_gpu_shortage(process, event->header.time_ns)) {
		count_repeats(watch->publisher, process->gpu.shortage, 1, event->header.time_ns);
		return;
	}

	struct finding finding = finding_about(process, event->header.time_ns);

	on_shortage(watch, process,
		    &(struct gpu_call){.call = CALL_GPU_PAGE_FAULT, .bytes = SMALL_PAGE_BYTES}, &finding);
	process->gpu.recovered = event->by_cpu;
}

static void on_fault(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_fault_event *event = data;
	struct gpu_event report = {
		.place.time_ns = event->header.time_ns,
		.source = GPU_UVM,
		.reports = 1,
		.host_pid = process->host_pid,
		.names_channel = true,
		.by_cpu = event->by_cpu,
		.has_address = true,
		.address = event->address & ~(SMALL_PAGE_BYTES - 1),
		.uvm_reason =
			event->reason && event->reason < UVM_REASONS ? event->reason : UVM_INTERNAL_ERROR,
	};

	if (report.uvm_reason == UVM_OUT_OF_MEMORY) {
		on_fault_shortage(watch, process, event);
		if (report.by_cpu)
			return;
	}
	/* The report waits for the Xid 31 that usually follows, and the ranges can change meanwhile. */
	gpu_log_settle(&watch->log->gpu, event->header.time_ns);
	if (!gpu_log_names(&watch->log->gpu, process->host_pid))
		process->gpu.fatal_fault_ns = 0;
	process->gpu.fatal_fault_ns = process->gpu.fatal_fault_ns ?: event->header.time_ns;
	gpu_log_add(&watch->log->gpu, GPU_PART_FIRST, &report);
}

static void release(void *state)
{
	card_survey_stop(&((struct driver *)state)->survey);
}

const struct watcher gpu_calls_watcher = {{[EVENT_GPU_CALL] = on_call,
					   [EVENT_GPU_MAPPING] = on_mapping,
					   [EVENT_GPU_FAULT] = on_fault,
					   [EVENT_TRACE_BEGINS] = follow_driver,
					   [EVENT_SECOND] = follow_driver},
					  sizeof(struct driver),
					  release};
