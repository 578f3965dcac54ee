#include "tests/replay/tape.h"

#include <err.h>
#include <errno.h>
#include <zlib.h>

#include "tests/replay/boundary.h"

#define BOOT_SECOND 1767225600ULL /* 2026-01-01 */
#define MOST_STACK_PAGES 32

/* Each is a list of the tape's lines, but for `answers`, which has one for each question. */
static json_object *lines, *log_lines, *answers;
static size_t next_line, next_log_line;
static uint64_t now;
static struct decoder decoder;

static json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static uint64_t number(json_object *list, size_t index)
{
	return json_object_get_uint64(json_object_array_get_idx(list, index));
}

static const char *text(json_object *list, size_t index)
{
	return json_object_get_string(json_object_array_get_idx(list, index));
}

static void file_line(json_object *line)
{
	const char *question = json_object_get_string(member(line, "question"));

	if (question && !member(answers, question))
		json_object_object_add(answers, question, json_object_new_array());
	json_object_array_add(question		     ? member(answers, question)
			      : member(line, "line") ? log_lines
						     : lines,
			      line);
}

static bool next_is(const char *kind)
{
	return json_object_object_get_ex(json_object_array_get_idx(lines, next_line), kind, NULL);
}

static json_object *take_line(void)
{
	json_object *line = json_object_array_get_idx(lines, next_line++);

	now = larger(now, json_object_get_uint64(member(line, "at")));
	return line;
}

struct trace_settings tape_load(const char *path)
{
	static char line[1 << 20];
	static uint32_t pid;
	gzFile file = gzopen(path, "r");

	if (!file)
		err(1, "cannot read %s", path);
	lines = json_object_new_array();
	log_lines = json_object_new_array();
	answers = json_object_new_object();
	while (gzgets(file, line, sizeof(line)))
		file_line(json_tokener_parse(line));
	(void)gzclose(file);
	if (!next_is("start"))
		errx(1, "%s is no tape", path);

	json_object *start = member(take_line(), "start");

	pid = number(start, 5);
	return (struct trace_settings){
		.probes = {.scope = number(start, 0),
			   .detail = number(start, 1),
			   .warn_percent = number(start, 2),
			   .cgroup = text(start, 3)},
		.command = text(start, 4),
		.pids = &pid,
		.pid_count = pid != 0,
	};
}

/* The last sweep is the one that ends a trace. */
bool tape_has_more(void)
{
	for (size_t i = next_line, sweeps = 0, reads = 0; i < json_object_array_length(lines); i++) {
		sweeps += json_object_object_get_ex(json_object_array_get_idx(lines, i), "sweep", NULL);
		reads += json_object_object_get_ex(json_object_array_get_idx(lines, i), "read", NULL);
		if (sweeps && reads > 1)
			return true;
	}
	return false;
}

/* The latest answer by now, or else the first. NULL if the machine had none. */
printf_like(1, 2) static json_object *ask(const char *format, ...)
{
	char question[PATH_MAX];
	json_object *found = NULL;
	va_list args;

	va_start(args, format);
	text_format_list(question, sizeof(question), format, args);
	va_end(args);

	json_object *all = member(answers, question);

	for (size_t i = 0; all && i < json_object_array_length(all); i++)
		if (!i || json_object_get_uint64(member(json_object_array_get_idx(all, i), "at")) <= now)
			found = json_object_array_get_idx(all, i);
	return member(found, "answer");
}

static void play_records(bool hand_over)
{
	while (next_is("record")) {
		json_object *line = take_line();
		const char *type = json_object_get_string(member(line, "record"));
		auto_free struct wire_header *record =
			must_calloc(strcmp(type, "wire_stack") == 0 ? MOST_STACK_PAGES : 3, SMALL_PAGE_BYTES);

		struct_from_json(type, member(line, "fields"), record);
		while (strcmp(record_type(record->kind), type) != 0)
			record->kind++;
		if (hand_over)
			decode_record(&decoder, record);
	}
}

/* Plays the tape's next pass, if it is of this kind. */
static int play(const char *kind)
{
	if (!next_is(kind))
		return -ENODATA;
	(void)take_line();
	play_records(true);
	return 0;
}

WRAP(uint64_t, monotonic_ns, void)
{
	return now;
}

WRAP(uint64_t, wall_ns, uint64_t monotonic)
{
	return BOOT_SECOND * SECOND + monotonic;
}

WRAP(int, probes_open, struct probes **probes, const struct probes_config *config, event_handler *handle,
     void *context, const char **why)
{
	decoder.handle = handle;
	decoder.context = context;
	return 0;
}

WRAP(int, probes_census, struct probes *probes, const uint32_t *pids, size_t pid_count)
{
	return play("census");
}

WRAP(int, probes_sweep, struct probes *probes)
{
	return play("sweep");
}

WRAP(bool, probes_read, struct probes *probes)
{
	/* A pass that this engine did not ask for. */
	while (next_is("sweep") || next_is("census")) {
		(void)take_line();
		play_records(false);
	}
	(void)play("read");
	return true;
}

WRAP(const struct hook_state *, probes_hooks, const struct probes *probes, size_t *count)
{
	static const struct hook_state played = {.name = "tape", .wanted = true, .attached = true};

	*count = 1;
	return &played;
}

WRAP(int, probes_descriptor, const struct probes *probes)
{
	return -1;
}

WRAP(bool, probes_follow_modules, struct probes *probes)
{
	return false;
}

WRAP(bool, probes_sees_host_pids, const struct probes *probes)
{
	return true;
}

WRAP(const void *, probes_compat_vdso, const struct probes *probes, size_t *size)
{
	return NULL;
}

WRAP(bool, probes_totals, const struct probes *probes, uint32_t host_pid, struct process_totals *totals)
{
	*totals = (struct process_totals){0};
	struct_from_json("process_totals", ask("totals %u", host_pid), totals);
	return ask("totals %u", host_pid);
}

WRAP(bool, probes_storm, const struct probes *probes, uint64_t signature, struct storm_tally *storm)
{
	json_object *answer = ask("storm %llx", (unsigned long long)signature);

	*storm = (struct storm_tally){0};
	struct_from_json("storm_tally", answer, storm);
	return answer;
}

WRAP(void, probes_counters, struct probes *probes, struct probe_counters *sum)
{
	*sum = (struct probe_counters){0};
	struct_from_json("probe_counters", ask("counters"), sum);
}

WRAP(struct hook_state, kernel_log_open, struct kernel_log *log)
{
	log->fd = -1;
	return (struct hook_state){.name = "kernel_log", .wanted = true, .attached = true};
}

WRAP(const struct log_line *, kernel_log_next, struct kernel_log *log, uint64_t until_ns)
{
	json_object *line = json_object_array_get_idx(log_lines, next_log_line);
	uint64_t time_ns = json_object_get_uint64(member(line, "time_ns"));

	if (!line || time_ns > until_ns)
		return NULL;
	next_log_line++;
	log->line = (struct log_line){json_object_get_string(member(line, "line")), true,
				      .place.time_ns = time_ns};
	return &log->line;
}

static void set_names(struct stack *stack, json_object *names)
{
	stack->name_count = json_object_array_length(names);
	stack->names = must_calloc(stack->name_count, sizeof(*stack->names));
	for (size_t i = 0; i < stack->name_count; i++) {
		json_object *name = json_object_array_get_idx(names, i);

		stack->names[i] = (struct frame_name){
			.frame = number(name, 0),
			.module = must_strdup(text(name, 1)),
			.build_id = must_strdup(text(name, 2)),
			.function = must_strdup(text(name, 3)),
			.file = must_strdup(text(name, 4)),
			.line = number(name, 5),
			.runtime = stack->frames[number(name, 0)].runtime,
			.inlined = number(name, 6),
		};
	}
}

WRAP(void, stack_unwind, struct stack *stack)
{
	if (!stack || !stack->copy)
		return;

	json_object *answer = ask(STACK_QUESTION(stack->copy));
	struct frame frames[STACK_MOST_FRAMES] = {{.address = stack->copy->ip}};
	enum stack_end end = STACK_COMPLETE;
	size_t depth = 0;

	/* The recording had no use for this one. */
	if (!answer) {
		stack_set_frames(stack, frames, 1, STACK_UNKNOWN_CODE);
		return;
	}
	for (json_object *frame;
	     (frame = json_object_array_get_idx(json_object_array_get_idx(answer, 0), depth));)
		frames[depth++] = (struct frame){.address = number(frame, 0),
						 .offset = number(frame, 1),
						 .has_offset = text(frame, 1),
						 .interrupted = number(frame, 2),
						 .jumped_to = number(frame, 3),
						 .runtime = number(frame, 4),
						 .key = number(frame, 5),
						 .position = number(frame, 6),
						 .guessed = number(frame, 7)};
	while (strcmp(stack_end_name(end), text(answer, 2)) != 0)
		end++;
	stack_set_frames(stack, frames, depth, end);
	set_names(stack, json_object_array_get_idx(answer, 1));
}

WRAP(void, stack_name, struct stack *stack)
{
	__wrap_stack_unwind(stack);
	REAL(stack_name)(stack);
}

WRAP(bool, runtime_inspect, const struct process *process, const struct code_range *range,
     struct runtime_build *build)
{
	json_object *answer = ask("runtime %s", range->binary->path);

	if (!answer)
		return false;
	*build =
		(struct runtime_build){.recognition = number(answer, 0), .layout.runtime = number(answer, 1)};
	set_text(build->version, "%s", text(answer, 2));
	return true;
}

WRAP(bool, runtime_read, const struct process *process, struct runtime_reading *reading)
{
	json_object *answer = ask("reading %u", process->host_pid);

	if (!answer)
		return false;
	*reading = (struct runtime_reading){.heap_kept = number(answer, 1), .heap_room = number(answer, 2)};
	for (size_t i = 0; i < POOLS; i++) {
		json_object *pool = json_object_array_get_idx(json_object_array_get_idx(answer, 0), i);

		reading->limits[i] = number(pool, 0);
		reading->errors[i] = number(pool, 1);
	}
	return true;
}

WRAP(bool, runtime_census, const struct process *process, struct census *census)
{
	json_object *answer = ask("census %u", process->host_pid);

	if (!answer)
		return false;

	json_object *types = json_object_array_get_idx(answer, 0);

	*census = (struct census){.total_bytes = number(answer, 1), .estimated = number(answer, 2)};
	for (size_t i = 0; i < smaller(json_object_array_length(types), CENSUS_TYPES); i++) {
		set_text(census->types[i].name, "%s", text(json_object_array_get_idx(types, i), 0));
		census->types[i].bytes = number(json_object_array_get_idx(types, i), 1);
	}
	return true;
}

/* No tape has a Go program that grows. */
WRAP(bool, go_profile_locate, struct process *process, uint64_t code_address)
{
	return false;
}

WRAP(int, read_small_file, const char *path, char *buffer, size_t size)
{
	const char *contents = json_object_get_string(ask("file %s", path));

	text_format(buffer, size, "%s", contents ?: "");
	return contents ? (int)strlen(buffer) : -ENOENT;
}

WRAP(int, proc_read_maps, uint32_t id, proc_mapping_visitor *visit, void *context)
{
	json_object *all = ask("maps %u", id);
	int count = 0;

	for (json_object *one; all && (one = json_object_array_get_idx(all, count)); count++)
		visit(&(struct proc_mapping){{number(one, 0), number(one, 1), number(one, 2),
					      base_name(text(one, 6))},
					     number(one, 3),
					     {number(one, 4), number(one, 5), 0},
					     text(one, 6)},
		      context);
	return count;
}

WRAP(int, proc_read_exe, uint32_t id, char path[PATH_MAX])
{
	text_format(path, PATH_MAX, "%s", json_object_get_string(ask("exe %u", id)) ?: "");
	return path[0] ? 0 : -ESRCH;
}

WRAP(int, proc_read_faults, uint32_t id, struct fault_counts *counts)
{
	json_object *answer = ask("faults %u", id);

	if (answer)
		*counts = (struct fault_counts){number(answer, 0), number(answer, 1)};
	return answer ? 0 : -ESRCH;
}

WRAP(int, proc_read_thread, uint32_t id, struct thread_activity *activity)
{
	json_object *answer = ask("thread %u", id);

	if (answer)
		*activity = (struct thread_activity){number(answer, 0), number(answer, 1), number(answer, 2)};
	return answer ? 0 : -ESRCH;
}

WRAP(uint64_t, proc_peak_resident, uint32_t id)
{
	return json_object_get_uint64(ask("peak %u", id));
}

WRAP(uint64_t, proc_free_swap, void)
{
	return json_object_get_uint64(ask("free swap"));
}

WRAP(enum disk_room, disk_room_of, const char *path, const struct process *process)
{
	return json_object_get_uint64(ask("room %s", path));
}

WRAP(struct program_size, program_size_of, const char *path, const struct file_identity *file,
     const struct process *process)
{
	json_object *size = ask("program %s", path);

	return size ? (struct program_size){number(size, 0), number(size, 1)} : (struct program_size){0};
}

WRAP(uint64_t, module_instance, const char *name)
{
	return json_object_get_uint64(ask("module %s", name));
}

WRAP(bool, card_survey_start, struct card_survey *survey, const struct gpu_cards *known, uint64_t chosen)
{
	survey->child = known ? MEASURING : DESCRIBING;
	survey->answer = 0;
	return true;
}

/* A tape has one survey of each kind, and `answer` counts its cards. */
WRAP(bool, card_survey_next, struct card_survey *survey, struct gpu_card *found)
{
	json_object *card = survey->child ? ask(CARD_QUESTION(survey->child, survey->answer++)) : NULL;

	if (!card) {
		survey->child = 0;
		return false;
	}
	*found = (struct gpu_card){.minor = (int)number(card, 2),
				   .memory = {.size = number(card, 3), .unlisted = number(card, 4)}};
	set_text(found->pci, "%s", text(card, 0));
	set_text(found->uuid, "%s", text(card, 1));
	for (size_t i = 5; i < json_object_array_length(card); i += 2)
		found->memory.tenants[found->memory.tenant_count++] =
			(struct gpu_tenant){number(card, i), number(card, i + 1)};
	return true;
}

WRAP(int, perf_map_open, const struct process *process)
{
	return -1;
}

/* These only act on the machine. */
#define IGNORE(name, ...)                                                                                    \
	WRAP(void, name, __VA_ARGS__)                                                                        \
	{                                                                                                    \
	}

IGNORE(probes_set_watched, struct probes *probes, uint32_t host_pid, bool is_watched)
IGNORE(probes_set_machine_level, struct probes *probes, uint32_t level)
IGNORE(probes_detach, struct probes *probes)
IGNORE(probes_set_growers, struct probes *probes, const uint32_t host_pids[MAX_GROWERS])
IGNORE(probes_set_max_map_count, struct probes *probes, uint32_t limit)
IGNORE(probes_forget_storm, struct probes *probes, uint64_t signature)
IGNORE(probes_add_runtime, struct probes *probes, const struct runtime_build *build)
IGNORE(probes_forget_runtime, struct probes *probes, const struct runtime_build *build)
IGNORE(probes_set_runtime, struct probes *probes, uint32_t host_pid, uint32_t image_id,
       const struct runtime_use *use)
IGNORE(binary_locate, const struct code_range *range, uint32_t proc_id, uint32_t user)
IGNORE(card_survey_stop, struct card_survey *survey)
IGNORE(card_survey_wait, const struct card_survey *survey, int most_ms)
