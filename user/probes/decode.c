#include "user/probes/decode.h"

#include "user/model/stack/stack.h"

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

static struct waiting_stack *find_waiting(struct decoder *decoder, uint32_t host_tid, uint64_t ticket)
{
	for (size_t age = 0; ticket && age < WAITING_STACKS; age++) {
		struct waiting_stack *slot =
			&decoder->waiting[(decoder->newest_waiting - age) % WAITING_STACKS];

		if (slot->ticket == ticket && slot->host_tid == host_tid)
			return slot;
	}
	return NULL;
}

static void keep_stack(struct decoder *decoder, const struct wire_stack *record)
{
	struct stack_copy copy = {.time_ns = record->header.time_ns,
				  .size = record->pages * SMALL_PAGE_BYTES - record->sp % SMALL_PAGE_BYTES,
				  .ip = record->ip,
				  .sp = record->sp,
				  .bits = record->bits};
	const char *bytes = (const char *)(record + 1) + record->sp % SMALL_PAGE_BYTES;
	struct waiting_stack *slot;

	memcpy(copy.registers, record->registers, sizeof(copy.registers));
	if (record->header.kind == WIRE_OUTER_STACK) {
		slot = find_waiting(decoder, record->header.host_tid, copy.time_ns);
		if (slot)
			stack_add_outer(slot->stack, &copy, bytes);
		return;
	}
	slot = &decoder->waiting[++decoder->newest_waiting % WAITING_STACKS];
	stack_unref(slot->stack);
	*slot = (struct waiting_stack){record->header.host_tid, copy.time_ns, stack_copied(&copy, bytes)};
}

static void keep_frames(struct decoder *decoder, const struct wire_frames *record)
{
	struct waiting_stack *slot = find_waiting(decoder, record->header.host_tid, record->header.time_ns);

	if (slot && !slot->stack->copy->walked && record->count && record->count <= MOST_WALKED_FRAMES &&
	    record->runtime && record->runtime < RUNTIME_COUNT)
		slot->stack->copy->walked =
			walked_stack_new((const void *)(&record->header + 1), record->frames);
}

static void add_origin(struct decoder *decoder, const struct wire_origin *origin, struct event *header)
{
	struct waiting_stack *slot = find_waiting(decoder, header->host_tid, origin->ticket);

	header->site = origin->site;
	header->ip = origin->ip;
	memcpy(header->thread, origin->thread, sizeof(header->thread));
	if (slot) {
		header->stack = slot->stack;
		*slot = (struct waiting_stack){0};
	}
}

/* Room for any event. */
union whole_event {
	struct event header;
	struct failure_event failure;
	struct signal_event signal;
	struct arrival_event arrival;
	struct mapping_event mapping;
	struct cgroup_event cgroup;
	struct reclaim_event reclaim;
	struct oom_kill_event oom_kill;
	struct xid_event xid;
	struct gpu_call_event gpu_call;
	struct part_event part;
	struct output_event output;
	struct write_event write;
};

#define FIGURES(kind, record, name) EVENT_##kind, sizeof(struct wire_##record), sizeof(struct name##_figures)
#define PLAIN(kind, name) FIGURES(kind, name, name), .has_origin = false
#define WITH_ORIGIN(kind, name) FIGURES(kind, name, name), .has_origin = true

/* A record has its header, perhaps an origin, and then the figures that its event takes over as they are. */
static const struct record_format {
	enum event_kind event;
	unsigned least_size;
	unsigned figures_size;
	bool has_origin;
} formats[] = {
	[WIRE_PROCESS] = {FIGURES(ARRIVAL, process, arrival), .has_origin = false},
	[WIRE_EXIT] = {PLAIN(EXIT, exit)},
	[WIRE_MAPPING] = {EVENT_MAPPING, offsetof(struct wire_mapping, file_offset),
			  .figures_size = sizeof(struct mapping_figures)},
	[WIRE_STACK] = {.least_size = sizeof(struct wire_stack)},
	[WIRE_CALL] = {WITH_ORIGIN(CALL, call)},
	[WIRE_FAILURE] = {WITH_ORIGIN(FAILURE, failure)},
	[WIRE_NEAR_LIMIT] = {WITH_ORIGIN(NEAR_LIMIT, near_limit)},
	[WIRE_DETAIL] = {PLAIN(DETAIL, detail)},
	[WIRE_LEVELS] = {PLAIN(LEVELS, levels)},
	[WIRE_CGROUP] = {PLAIN(CGROUP, cgroup)},
	[WIRE_TOUCH] = {WITH_ORIGIN(TOUCH, touch)},
	[WIRE_SIGNAL] = {WITH_ORIGIN(SIGNAL, signal)},
	[WIRE_RESUME] = {EVENT_RESUME, .least_size = sizeof(struct wire_resume)},
	[WIRE_KILL] = {PLAIN(KILL, kill)},
	[WIRE_OOM_KILL] = {WITH_ORIGIN(OOM_KILL, oom_kill)},
	[WIRE_RECLAIM] = {WITH_ORIGIN(RECLAIM, reclaim)},
	[WIRE_XID] = {EVENT_XID, .least_size = sizeof(struct wire_xid)},
	[WIRE_GPU_CALL] = {EVENT_GPU_CALL, sizeof(struct wire_gpu_call), .has_origin = true},
	[WIRE_GPU_MAPPING] = {WITH_ORIGIN(GPU_MAPPING, gpu_mapping)},
	[WIRE_GPU_FAULT] = {PLAIN(GPU_FAULT, gpu_fault)},
	[WIRE_OUTER_STACK] = {.least_size = sizeof(struct wire_stack)},
	[WIRE_FRAMES] = {.least_size = offsetof(struct wire_frames, frames)},
	[WIRE_PART] = {PLAIN(PART, part)},
	[WIRE_THROW] = {WITH_ORIGIN(THROW, throw)},
	[WIRE_OUTCRY] = {EVENT_OUTCRY, sizeof(struct wire_outcry), .has_origin = true},
	[WIRE_OUTPUT] = {PLAIN(OUTPUT, output)},
	[WIRE_THREAD] = {EVENT_THREAD, .least_size = sizeof(struct wire_thread)},
	[WIRE_WRITE] = {WITH_ORIGIN(WRITE, write)},
};
_Static_assert(ARRAY_SIZE(formats) == WIRE_KINDS, "every record has a format");

size_t record_size(const struct wire_header *header, size_t size)
{
	if (size < sizeof(*header) || header->kind >= WIRE_KINDS || size < formats[header->kind].least_size)
		return SIZE_MAX;
	if (header->kind == WIRE_FRAMES)
		return offsetof(struct wire_frames, frames) +
		       ((const struct wire_frames *)header)->count * sizeof(struct walked_frame);
	if (header->kind == WIRE_WRITE)
		return sizeof(struct wire_write) + WRITE_SURROUNDINGS;
	if (header->kind == WIRE_PART)
		return sizeof(struct wire_part) + ((const struct wire_part *)header)->size;
	if (header->kind == WIRE_STACK || header->kind == WIRE_OUTER_STACK)
		return sizeof(struct wire_stack) +
		       ((const struct wire_stack *)header)->pages * SMALL_PAGE_BYTES;
	if (header->kind == WIRE_MAPPING && ((const struct wire_mapping *)header)->area.traits & AREA_PATHS)
		return sizeof(struct wire_mapping);
	return formats[header->kind].least_size;
}

static void add_gpu_call(struct decoder *decoder, const struct wire_gpu_call *record,
			 struct gpu_call_event *event)
{
	*event = (struct gpu_call_event){event->header, .opens_uvm = record->command == UVM_INITIALIZE};
	/* A CUDA program loads the driver itself, and it may be another than before. */
	if (event->opens_uvm || !decoder->layout_read_ns ||
	    record->header.time_ns > decoder->layout_read_ns + SECOND) {
		decoder->layout = nvidia_read_layout();
		decoder->layout_read_ns = record->header.time_ns;
	}
	event->matters = nvidia_call_decode(&decoder->layout, record, &event->call);
}

/* What is not taken over as it is. The caller frees the paths. */
static void add_rest(struct decoder *decoder, const void *record, union whole_event *event, char *paths[2])
{
	const struct wire_mapping *mapping = record;
	const struct wire_failure *failure = record;
	const struct wire_xid *xid = record;

	switch (event->header.kind) {
	case EVENT_ARRIVAL:
		event->arrival.cgroup = *paths = join_path(&((const struct wire_process *)record)->cgroup);
		break;
	case EVENT_MAPPING:
		paths[0] = mapping->area.traits & AREA_PATHS ? join_path(&mapping->path) : NULL;
		paths[1] =
			paths[0] && mapping->device_path.complete ? join_path(&mapping->device_path) : NULL;
		event->mapping.path = paths[0];
		event->mapping.device_path = paths[1];
		break;
	case EVENT_FAILURE:
		event->failure.path = *paths =
			failure->path.length || failure->path.complete ? join_path(&failure->path) : NULL;
		event->failure.program = (struct program_size){0};
		break;
	case EVENT_CGROUP:
		event->cgroup.path = *paths = join_path(&((const struct wire_cgroup *)record)->path);
		break;
	case EVENT_RECLAIM:
		event->reclaim.limit_cgroup = *paths =
			event->reclaim.limit ? join_path(&((const struct wire_reclaim *)record)->limit_cgroup)
					     : NULL;
		break;
	case EVENT_OOM_KILL:
		event->oom_kill.limit_cgroup = *paths =
			event->oom_kill.constraint == OOM_CGROUP
				? join_path(&((const struct wire_oom_kill *)record)->limit_cgroup)
				: NULL;
		break;
	case EVENT_PART:
		event->part.bytes = (const struct wire_part *)record + 1;
		break;
	case EVENT_WRITE:
		event->write.surroundings = (const void *)((const struct wire_write *)record + 1);
		break;
	case EVENT_RESUME:
		event->header.ip = ((const struct wire_resume *)record)->ip;
		break;
	case EVENT_XID:
		event->xid.xid = xid->xid;
		set_text(event->xid.pci, "%04x:%02x:%02x", xid->domain, xid->bus, xid->slot);
		text_clean(event->xid.text, sizeof(event->xid.text), xid->text, sizeof(xid->text));
		break;
	case EVENT_GPU_CALL:
		add_gpu_call(decoder, record, &event->gpu_call);
		break;
	default:
		break;
	}
}

void decode_record(struct decoder *decoder, const struct wire_header *record)
{
	const struct record_format *format = &formats[record->kind];
	size_t figures_at = sizeof(*record) + (format->has_origin ? sizeof(struct wire_origin) : 0);
	char *paths[2] = {NULL, NULL};
	union whole_event event; /* not zeroed: there can be a million of these a second */

	if (record->kind == WIRE_STACK || record->kind == WIRE_OUTER_STACK) {
		keep_stack(decoder, (const void *)record);
		return;
	}
	if (record->kind == WIRE_FRAMES) {
		keep_frames(decoder, (const void *)record);
		return;
	}
	event.header = (struct event){format->event,	record->lost, record->host_pid,
				      record->host_tid, record->tid,  .time_ns = record->time_ns};
	if (format->has_origin)
		add_origin(decoder, (const void *)(record + 1), &event.header);
	memcpy((char *)&event + sizeof(event.header), (const char *)record + figures_at,
	       smaller(format->figures_size, record_size(record, SIZE_MAX) - figures_at));
	add_rest(decoder, record, &event, paths);
	decoder->handle(&event.header, decoder->context);
	stack_unref(event.header.stack);
	free(paths[0]);
	free(paths[1]);
}

void decoder_release(struct decoder *decoder)
{
	for (size_t i = 0; i < WAITING_STACKS; i++)
		stack_unref(decoder->waiting[i].stack);
}
