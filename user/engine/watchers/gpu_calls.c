/* Follows NVIDIA's driver as it comes and goes, and what each process asks of it. */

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
	struct gpu_card found;

	(void)probes_follow_modules(watch->probes);
	if (instance && instance != driver->instance && card_survey_start(&driver->survey, NULL, 0))
		card_survey_wait(&driver->survey, SURVEY_PATIENCE_MS);
	driver->instance = instance;
	while (card_survey_next(&driver->survey, &found))
		(void)gpu_cards_update(&watch->log->gpu.cards, &found);
}

static void note_context(const struct watch *watch, struct process *process,
			 const struct gpu_call_event *event)
{
	struct gpu_context *context = process->gpu.context ?: must_calloc(1, sizeof(*context));
	const struct gpu_cards *cards = &watch->log->gpu.cards;

	*context = (struct gpu_context){.host_tid = event->header.host_tid, .time_ns = event->header.time_ns};
	set_text(context->uuid, "%s", event->call.uuid);
	process->gpu.context = context;
	/* A card has no UUID until it is first started. */
	for (size_t i = 0; !gpu_cards_find_uuid(cards, context->uuid) && i < cards->count; i++)
		if (!cards->card[i].uuid[0])
			(void)card_survey_start(&((struct driver *)watch->state)->survey, NULL, 0);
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

static void apply_call(const struct watch *watch, struct process *process, const struct gpu_call_event *event,
		       struct origin *origin)
{
	const struct gpu_call *call = &event->call;

	if (watch->settings->events &&
	    (call->bytes || call->call != CALL_GPU_ALLOCATE || call->out_of_memory))
		publish_call(watch->publisher, process,
			     &(struct call_event){event->header,
						  .request = {.call = call->call,
							      .address = call->start,
							      .length = call->bytes,
							      .error = call->out_of_memory ? ENOMEM : 0}});
	gpu_ranges_apply(&process->gpu.ranges, call, origin);
	if (call->call == CALL_GPU_CONTEXT && !call->out_of_memory)
		note_context(watch, process, event);
}

static void on_call(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_call_event *event = data;

	/* Whatever talks to the driver releases objects, nvidia-smi too. That makes it no user of a GPU. */
	if (event->call.call == CALL_GPU_RELEASE) {
		if (event->matters)
			gpu_blocks_release(&process->gpu.ranges.blocks, event->call.handle,
					   event->header.time_ns);
		if (process->gpu.ranges.history)
			note_history(watch, process, &event->header);
		return;
	}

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

	if (report.uvm_reason == UVM_OUT_OF_MEMORY && report.by_cpu)
		return;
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
