#include "user/probes/decode.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/stack/stack.h"

/* Hands on a `struct type` that has `header` and the other members given. */
#define EMIT(type, ...)                                                                                      \
	decoder->handle(&(struct type){.header = header, __VA_ARGS__}.header, decoder->context)

/* For a member that has the same name in the record and in the event. */
#define SAME(member) .member = record->member

char *join_path(const struct wire_path *path)
{
	size_t end = smaller(path->length, sizeof(path->names));
	char *joined = must_calloc(end + sizeof(".../"), 1);
	char *out = path->complete ? joined : stpcpy(joined, "...");

	if (!end)
		*out = '/';
	while (end) {
		size_t start = end - 1;

		while (start && path->names[start - 1])
			start--;
		*out++ = '/';
		out = mempcpy(out, path->names + start, end - 1 - start);
		end = start;
	}
	return joined;
}

static void keep_stack(struct decoder *decoder, const struct wire_stack *record)
{
	struct stack_copy copy = {.time_ns = record->header.time_ns,
				  .size = record->pages * PAGE_BYTES - record->sp % PAGE_BYTES,
				  SAME(ip),
				  SAME(sp),
				  SAME(bits)};
	struct waiting_stack *slot = &decoder->waiting[++decoder->newest_waiting % WAITING_STACKS];

	memcpy(copy.registers, record->registers, sizeof(copy.registers));
	stack_unref(slot->stack);
	*slot = (struct waiting_stack){
		record->header.host_tid, record->header.time_ns,
		stack_copied(&copy, (const char *)(record + 1) + record->sp % PAGE_BYTES)};
}

static void add_origin(struct decoder *decoder, const struct wire_origin *origin, struct event *header)
{
	header->site = origin->site;
	header->ip = origin->ip;
	memcpy(header->thread, origin->thread, sizeof(header->thread));
	for (size_t age = 0; origin->ticket && !header->stack && age < WAITING_STACKS; age++) {
		struct waiting_stack *slot =
			&decoder->waiting[(decoder->newest_waiting - age) % WAITING_STACKS];

		if (slot->ticket == origin->ticket && slot->host_tid == header->host_tid) {
			header->stack = slot->stack;
			*slot = (struct waiting_stack){0};
		}
	}
}

static void decode_process(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_process *record = data;
	auto_free char *cgroup = join_path(&record->cgroup);

	EMIT(arrival_event, SAME(task), SAME(arrival), SAME(gpu_devices), SAME(forker_host_pid),
	     SAME(parent_host_pid), SAME(mappings), SAME(uid), SAME(mount_namespace),
	     .image = {record->image_id, record->bits}, .cgroup = cgroup);
}

static void decode_exit(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_exit *record = data;

	EMIT(exit_event, SAME(task), SAME(image), SAME(totals), SAME(trouble), SAME(gpu_devices),
	     SAME(status), SAME(parent_host_pid));
}

static void decode_mapping(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_mapping *record = data;

	if (!(record->area.traits & AREA_PATHS)) {
		EMIT(mapping_event, SAME(area));
		return;
	}

	auto_free char *path = join_path(&record->path);
	auto_free char *device_path = record->device_path.complete ? join_path(&record->device_path) : NULL;

	EMIT(mapping_event, SAME(area), SAME(file_offset), SAME(device), SAME(inode), SAME(file_size),
	     .path = path, .device_path = device_path);
}

static void decode_call(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_call *record = data;
	struct call_event event = {header, SAME(request), SAME(vm_flags), SAME(mappings)};

	memcpy(event.name, record->name, sizeof(event.name));
	decoder->handle(&event.header, decoder->context);
}

static void decode_failure(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_failure *record = data;

	EMIT(failure_event, SAME(request), SAME(usage), SAME(range), SAME(window), SAME(area),
	     SAME(signature), SAME(ordinal), SAME(heap_and_data), SAME(committed), SAME(peak_virtual),
	     SAME(may_lock), SAME(locks_future), SAME(huge_file), SAME(has_fallback));
}

static void decode_near_limit(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_near_limit *record = data;

	EMIT(near_limit_event, SAME(usage), SAME(limit), SAME(grown), SAME(grown_ns));
}

static void decode_detail(struct decoder *decoder, struct event header, const void *data)
{
	EMIT(detail_event, .full = ((const struct wire_detail *)data)->full);
}

static void decode_levels(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_levels *record = data;
	struct levels_event event = {header, SAME(usage), SAME(own), SAME(moved)};

	memcpy(event.cgroup_ids, record->cgroup_ids, sizeof(event.cgroup_ids));
	decoder->handle(&event.header, decoder->context);
}

static void decode_cgroup(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_cgroup *record = data;
	auto_free char *path = join_path(&record->path);

	EMIT(cgroup_event, SAME(id), SAME(limit), SAME(charged), SAME(own), SAME(own_anon), .path = path);
}

static void decode_touch(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_touch *record = data;

	EMIT(touch_event, SAME(address), SAME(bytes));
}

static void decode_signal(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_signal *record = data;
	struct signal_event event = {header,
				     SAME(trouble),
				     SAME(around),
				     SAME(address),
				     SAME(sp),
				     SAME(error_code),
				     SAME(code),
				     SAME(number),
				     SAME(trap),
				     SAME(handled),
				     SAME(on_alternate_stack),
				     SAME(holds_map_failed),
				     SAME(sent_by_other),
				     SAME(handler_switches_stack)};

	memcpy(event.instruction, record->instruction, sizeof(event.instruction));
	decoder->handle(&event.header, decoder->context);
}

static void decode_resume(struct decoder *decoder, struct event header, const void *data)
{
	header.ip = ((const struct wire_resume *)data)->ip;
	decoder->handle(&header, decoder->context);
}

static void decode_kill(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_kill *record = data;

	EMIT(kill_event, SAME(sender), SAME(resident), SAME(cgroup_limit), SAME(number));
}

static void decode_oom_kill(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_oom_kill *record = data;
	auto_free char *cgroup = record->constraint == OOM_CGROUP ? join_path(&record->limit_cgroup) : NULL;

	EMIT(oom_kill_event, SAME(victim), SAME(trigger), SAME(limit), SAME(anon), SAME(file), SAME(shmem),
	     SAME(constraint), SAME(inferred), SAME(whole_group), SAME(bystander), .limit_cgroup = cgroup);
}

static void decode_reclaim(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_reclaim *record = data;
	auto_free char *cgroup = record->limit ? join_path(&record->limit_cgroup) : NULL;

	EMIT(reclaim_event, SAME(resident), SAME(limit), SAME(proc_tid), .limit_cgroup = cgroup);
}

static void decode_xid(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_xid *record = data;
	struct xid_event event = {header, SAME(xid)};

	set_text(event.pci, "%04x:%02x:%02x", record->domain, record->bus, record->slot);
	text_clean(event.text, sizeof(event.text), record->text, sizeof(record->text));
	decoder->handle(&event.header, decoder->context);
}

static void decode_gpu_call(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_gpu_call *record = data;
	struct gpu_call_event event = {header, .opens_uvm = record->command == UVM_INITIALIZE};

	/* A CUDA program loads the driver itself, and it may be another than before. */
	if (event.opens_uvm || !decoder->layout_read_ns ||
	    header.time_ns > decoder->layout_read_ns + SECOND) {
		decoder->layout = nvidia_read_layout();
		decoder->layout_read_ns = header.time_ns;
	}
	event.matters = nvidia_call_decode(&decoder->layout, record, &event.call);
	decoder->handle(&event.header, decoder->context);
}

static void decode_gpu_mapping(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_gpu_mapping *record = data;

	EMIT(gpu_mapping_event, SAME(start), SAME(end), SAME(call), SAME(managed));
}

static void decode_gpu_fault(struct decoder *decoder, struct event header, const void *data)
{
	const struct wire_gpu_fault *record = data;

	EMIT(gpu_fault_event, SAME(address), SAME(by_cpu),
	     .reason = record->reason && record->reason < UVM_REASONS ? record->reason : UVM_INTERNAL_ERROR);
}

#define PLAIN(name) decode_##name, sizeof(struct wire_##name), 0
#define WITH_ORIGIN(name) decode_##name, sizeof(struct wire_##name), offsetof(struct wire_##name, origin)

static const struct record_format {
	enum event_kind event;
	void (*decode)(struct decoder *decoder, struct event header, const void *record);
	size_t least_size;
	size_t origin_at;
} formats[] = {
	[WIRE_PROCESS] = {EVENT_ARRIVAL, PLAIN(process)},
	[WIRE_EXIT] = {EVENT_EXIT, PLAIN(exit)},
	[WIRE_MAPPING] = {EVENT_MAPPING, decode_mapping, offsetof(struct wire_mapping, file_offset), 0},
	[WIRE_STACK] = {.least_size = sizeof(struct wire_stack)},
	[WIRE_CALL] = {EVENT_CALL, WITH_ORIGIN(call)},
	[WIRE_FAILURE] = {EVENT_FAILURE, WITH_ORIGIN(failure)},
	[WIRE_NEAR_LIMIT] = {EVENT_NEAR_LIMIT, WITH_ORIGIN(near_limit)},
	[WIRE_DETAIL] = {EVENT_DETAIL, PLAIN(detail)},
	[WIRE_LEVELS] = {EVENT_LEVELS, PLAIN(levels)},
	[WIRE_CGROUP] = {EVENT_CGROUP, PLAIN(cgroup)},
	[WIRE_TOUCH] = {EVENT_TOUCH, WITH_ORIGIN(touch)},
	[WIRE_SIGNAL] = {EVENT_SIGNAL, WITH_ORIGIN(signal)},
	[WIRE_RESUME] = {EVENT_RESUME, PLAIN(resume)},
	[WIRE_KILL] = {EVENT_KILL, PLAIN(kill)},
	[WIRE_OOM_KILL] = {EVENT_OOM_KILL, WITH_ORIGIN(oom_kill)},
	[WIRE_RECLAIM] = {EVENT_RECLAIM, WITH_ORIGIN(reclaim)},
	[WIRE_XID] = {EVENT_XID, PLAIN(xid)},
	[WIRE_GPU_CALL] = {EVENT_GPU_CALL, WITH_ORIGIN(gpu_call)},
	[WIRE_GPU_MAPPING] = {EVENT_GPU_MAPPING, WITH_ORIGIN(gpu_mapping)},
	[WIRE_GPU_FAULT] = {EVENT_GPU_FAULT, PLAIN(gpu_fault)},
};
_Static_assert(ARRAY_SIZE(formats) == WIRE_KINDS, "every record has a format");

size_t record_size(const struct wire_header *header, size_t size)
{
	if (size < sizeof(*header) || header->kind >= WIRE_KINDS || size < formats[header->kind].least_size)
		return SIZE_MAX;
	if (header->kind == WIRE_STACK)
		return sizeof(struct wire_stack) + ((const struct wire_stack *)header)->pages * PAGE_BYTES;
	if (header->kind == WIRE_MAPPING && ((const struct wire_mapping *)header)->area.traits & AREA_PATHS)
		return sizeof(struct wire_mapping);
	return formats[header->kind].least_size;
}

void decode_record(struct decoder *decoder, const struct wire_header *record)
{
	const struct record_format *format = &formats[record->kind];
	struct event header = {format->event,  SAME(lost), SAME(host_pid),
			       SAME(host_tid), SAME(tid),  SAME(time_ns)};

	if (record->kind == WIRE_STACK) {
		keep_stack(decoder, (const void *)record);
		return;
	}
	if (format->origin_at)
		add_origin(decoder, (const void *)((const char *)record + format->origin_at), &header);
	format->decode(decoder, header, record);
	stack_unref(header.stack);
}

void decoder_release(struct decoder *decoder)
{
	for (size_t i = 0; i < WAITING_STACKS; i++)
		stack_unref(decoder->waiting[i].stack);
}
