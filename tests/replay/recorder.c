/* Linked into memtrace, this writes all that it learns from the machine to the file $TAPE. */
#include <err.h>

#include "tests/replay/boundary.h"

static FILE *tape;
static uint64_t work_began_ns;
static json_object *latest_answers;
static bool probes_are_open;

static json_object *number(uint64_t value)
{
	return json_object_new_uint64(value);
}

static json_object *text(const char *value)
{
	return value ? json_object_new_string(value) : NULL;
}

static json_object *list_of(json_object *const *values, size_t count)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, values[i]);
	return array;
}

#define LIST(...)                                                                                            \
	list_of((json_object *[]){__VA_ARGS__}, sizeof((json_object *[]){__VA_ARGS__}) / sizeof(void *))

static void note(const char *key, json_object *value, const char *second_key, json_object *second)
{
	json_object *line = json_object_new_object();

	if (!tape)
		return;
	json_object_object_add(line, "at", number(work_began_ns));
	json_object_object_add(line, key, value);
	if (second_key)
		json_object_object_add(line, second_key, second);
	(void)fprintf(tape, "%s\n", json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE));
	/* A child of memtrace's must find nothing to flush. */
	(void)fflush(tape);
	json_object_put(line);
}

printf_like(2, 3) static void note_answer(json_object *answer, const char *format, ...)
{
	char question[PATH_MAX];
	va_list args;

	va_start(args, format);
	text_format_list(question, sizeof(question), format, args);
	va_end(args);
	if (!tape || json_object_equal(json_object_object_get(latest_answers, question), answer))
		return;
	json_object_object_add(latest_answers, question, answer);
	note("question", text(question), "answer", json_object_get(answer));
}

static void begin_work(const char *kind)
{
	work_began_ns = monotonic_ns();
	note(kind, NULL, NULL, NULL);
}

WRAP(int, engine_open, struct engine **engine, const struct trace_settings *config)
{
	tape = fopen(getenv("TAPE") ?: "", "we");
	if (!tape)
		err(1, "cannot write to $TAPE");
	latest_answers = json_object_new_object();
	work_began_ns = monotonic_ns();
	note("start",
	     LIST(number(config->probes.scope), number(config->probes.detail),
		  number(config->probes.warn_percent), text(config->probes.cgroup), text(config->command),
		  number(config->pid_count ? config->pids[0] : 0)),
	     NULL, NULL);
	return REAL(engine_open)(engine, config);
}

WRAP(void, decode_record, struct decoder *decoder, const struct wire_header *record)
{
	/* The answer to a stack's question has all that these say. */
	if (record->kind == WIRE_OUTER_STACK || record->kind == WIRE_FRAMES || record->kind == WIRE_PART) {
		REAL(decode_record)(decoder, record);
		return;
	}

	json_object *fields = struct_to_json(record_type(record->kind), record);
	const struct wire_mapping *mapping = (const void *)record;

	/* Such a record ends early. */
	if (record->kind == WIRE_MAPPING && !(mapping->area.traits & AREA_PATHS)) {
		json_object_put(fields);
		fields = struct_to_json("wire_mapping",
					&(struct wire_mapping){mapping->header, .area = mapping->area});
	}
	json_object_object_del(json_object_object_get(fields, "header"), "kind");
	work_began_ns = monotonic_ns();
	note("record", text(record_type(record->kind)), "fields", fields);
	REAL(decode_record)(decoder, record);
}

WRAP(int, probes_open, struct probes **probes, const struct probes_config *config, event_handler *handle,
     void *context, const char **why)
{
	FILE *paused = tape;

	probes_are_open = true;
	tape = NULL;

	int error = REAL(probes_open)(probes, config, handle, context, why);

	tape = paused;
	return error;
}

WRAP(int, probes_census, struct probes *probes, const uint32_t *pids, size_t pid_count)
{
	begin_work("census");
	return REAL(probes_census)(probes, pids, pid_count);
}

WRAP(int, probes_sweep, struct probes *probes)
{
	begin_work("sweep");
	return REAL(probes_sweep)(probes);
}

WRAP(bool, probes_read, struct probes *probes)
{
	begin_work("read");
	return REAL(probes_read)(probes);
}

WRAP(bool, probes_totals, const struct probes *probes, uint32_t host_pid, struct process_totals *totals)
{
	bool found = REAL(probes_totals)(probes, host_pid, totals);

	note_answer(found ? struct_to_json("process_totals", totals) : NULL, "totals %u", host_pid);
	return found;
}

WRAP(bool, probes_storm, const struct probes *probes, uint64_t signature, struct storm_tally *storm)
{
	bool found = REAL(probes_storm)(probes, signature, storm);

	note_answer(found ? struct_to_json("storm_tally", storm) : NULL, "storm %llx",
		    (unsigned long long)signature);
	return found;
}

WRAP(void, probes_counters, struct probes *probes, struct probe_counters *sum)
{
	REAL(probes_counters)(probes, sum);
	note_answer(struct_to_json("probe_counters", sum), "counters");
}

WRAP(const struct log_line *, kernel_log_next, struct kernel_log *log, uint64_t until_ns)
{
	const struct log_line *line = REAL(kernel_log_next)(log, until_ns);

	/* What was logged before the probes were loaded is of other tapes. */
	if (line && probes_are_open)
		note("line", text(line->message), "time_ns", number(line->place.time_ns));
	return line;
}

WRAP(void, stack_unwind, struct stack *stack)
{
	if (!stack || !stack->copy)
		return;

	struct stack_copy copy = *stack->copy;
	json_object *frames = json_object_new_array(), *names = json_object_new_array();

	REAL(stack_unwind)(stack);
	REAL(stack_name)(stack);
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		json_object_array_add(frames, LIST(number(frame->address),
						   frame->has_offset ? number(frame->offset) : NULL,
						   number(frame->interrupted), number(frame->jumped_to),
						   number(frame->runtime), number(frame->key),
						   number(frame->position), number(frame->guessed)));
	for (const struct frame_name *name = stack->names; name < stack->names + stack->name_count; name++)
		json_object_array_add(names,
				      LIST(number(name->frame), text(name->module), text(name->build_id),
					   text(name->function), text(name->file), number(name->line),
					   number(name->inlined)));
	note_answer(LIST(frames, names, text(stack_end_name(stack->end))), STACK_QUESTION(&copy));
}

/* The real one would not notice that unwinding has named the stack already. */
WRAP(void, stack_name, struct stack *stack)
{
	__wrap_stack_unwind(stack);
	REAL(stack_name)(stack);
}

WRAP(bool, runtime_inspect, const struct process *process, const struct code_range *range,
     struct runtime_build *build)
{
	bool inspected = REAL(runtime_inspect)(process, range, build);

	note_answer(inspected ? LIST(number(build->recognition), number(build->layout.runtime),
				     text(build->version))
			      : NULL,
		    "runtime %s", range->binary->path);
	return inspected;
}

WRAP(bool, runtime_read, const struct process *process, struct runtime_reading *reading)
{
	bool has_figures = REAL(runtime_read)(process, reading);
	json_object *pools = json_object_new_array();

	for (size_t i = 0; i < POOLS; i++)
		json_object_array_add(pools, LIST(number(reading->limits[i]), number(reading->errors[i])));
	if (has_figures)
		note_answer(LIST(pools, number(reading->heap_kept), number(reading->heap_room)), "reading %u",
			    process->host_pid);
	return has_figures;
}

WRAP(bool, runtime_census, const struct process *process, struct census *census)
{
	if (!REAL(runtime_census)(process, census))
		return false;

	json_object *types = json_object_new_array();

	for (size_t i = 0; i < CENSUS_TYPES && census->types[i].name[0]; i++)
		json_object_array_add(types,
				      LIST(text(census->types[i].name), number(census->types[i].bytes)));
	note_answer(LIST(types, number(census->total_bytes), number(census->estimated)), "census %u",
		    process->host_pid);
	return true;
}

WRAP(int, read_small_file, const char *path, char *buffer, size_t size)
{
	int length = REAL(read_small_file)(path, buffer, size);

	if (!starts_with(path, "/proc/self/"))
		note_answer(length < 0 ? NULL : text(buffer), "file %s", path);
	return length;
}

struct listing {
	proc_mapping_visitor *visit;
	void *context;
	json_object *mappings;
};

static void note_mapping(const struct proc_mapping *mapping, void *context)
{
	struct listing *listing = context;

	json_object_array_add(listing->mappings,
			      LIST(number(mapping->listed.start), number(mapping->listed.end),
				   number(mapping->listed.flags), number(mapping->file_offset),
				   number(mapping->id.device), number(mapping->id.inode),
				   text(mapping->path)));
	listing->visit(mapping, listing->context);
}

WRAP(int, proc_read_maps, uint32_t id, proc_mapping_visitor *visit, void *context)
{
	struct listing listing = {visit, context, json_object_new_array()};
	int count = REAL(proc_read_maps)(id, note_mapping, &listing);

	note_answer(listing.mappings, "maps %u", id);
	return count;
}

WRAP(int, proc_read_exe, uint32_t id, char path[PATH_MAX])
{
	int error = REAL(proc_read_exe)(id, path);

	note_answer(error ? NULL : text(path), "exe %u", id);
	return error;
}

WRAP(int, proc_read_faults, uint32_t id, struct fault_counts *counts)
{
	int error = REAL(proc_read_faults)(id, counts);

	note_answer(error ? NULL : LIST(number(counts->minor), number(counts->major)), "faults %u", id);
	return error;
}

WRAP(int, proc_read_thread, uint32_t id, struct thread_activity *activity)
{
	int error = REAL(proc_read_thread)(id, activity);

	note_answer(error ? NULL
			  : LIST(number(activity->waits_for_disk), number(activity->major_faults),
				 number(activity->kernel_ns)),
		    "thread %u", id);
	return error;
}

WRAP(uint64_t, proc_peak_resident, uint32_t id)
{
	uint64_t peak = REAL(proc_peak_resident)(id);

	note_answer(number(peak), "peak %u", id);
	return peak;
}

WRAP(uint64_t, proc_free_swap, void)
{
	uint64_t bytes = REAL(proc_free_swap)();

	note_answer(number(bytes), "free swap");
	return bytes;
}

WRAP(enum disk_room, disk_room_of, const char *path, const struct process *process)
{
	enum disk_room room = REAL(disk_room_of)(path, process);

	note_answer(number(room), "room %s", path);
	return room;
}

WRAP(struct program_size, program_size_of, const char *path, const struct file_identity *file,
     const struct process *process)
{
	struct program_size size = REAL(program_size_of)(path, file, process);

	note_answer(LIST(number(size.bytes), number(size.writable)), "program %s", path);
	return size;
}

WRAP(bool, card_survey_next, struct card_survey *survey, struct gpu_card *found)
{
	static int places[MEASURING + 1];

	if (!REAL(card_survey_next)(survey, found))
		return false;

	const struct card_memory *memory = &found->memory;
	enum survey_kind kind = memory->size ? MEASURING : DESCRIBING;
	json_object *card = LIST(text(found->pci), text(found->uuid), number(found->minor),
				 number(memory->size), number(memory->unlisted));

	for (size_t i = 0; i < memory->tenant_count; i++) {
		json_object_array_add(card, number(memory->tenants[i].host_pid));
		json_object_array_add(card, number(memory->tenants[i].bytes));
	}
	note_answer(card, CARD_QUESTION(kind, places[kind]++));
	return true;
}

WRAP(uint64_t, module_instance, const char *name)
{
	uint64_t instance = REAL(module_instance)(name);

	note_answer(number(instance), "module %s", name);
	return instance;
}
