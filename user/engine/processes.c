/* Keeps the table of processes, and what each has mapped, in step with the kernel. */
#include "user/base/clock.h"
#include "user/base/units.h"
#include "user/engine/state.h"
#include "user/host/binary_file.h"
#include "user/host/proc.h"
#include "user/model/space/calls.h"

#define EXITED_PROCESSES_CAP 4096

struct listing {
	struct engine *engine;
	struct process *process;
	uint64_t time_ns;
	uint64_t reached;
};

static struct space *fresh_space(const struct engine *engine)
{
	return space_new(engine->config.probes.detail == DETAIL_FULL);
}

void engine_remove(struct engine *engine, struct process *process)
{
	engine_forget_storms(engine, process);
	engine_forget_gpu_user(engine, process);
	close_descriptor(&process->perf_map);
	if (process->exited_ns) {
		DL_DELETE2(engine->exited, process, earlier_exit, later_exit);
		engine->exited_processes--;
	} else {
		engine->live_processes--;
	}
	process_remove(&engine->processes, process);
}

void engine_retire(struct engine *engine, struct process *process, uint64_t time_ns)
{
	if (process->exited_ns)
		return;
	process->exited_ns = time_ns;
	close_descriptor(&process->perf_map);
	engine->live_processes--;
	engine->exited_processes++;
	DL_APPEND2(engine->exited, process, earlier_exit, later_exit);
}

void engine_trim_exited(struct engine *engine)
{
	while (engine->exited_processes > EXITED_PROCESSES_CAP)
		engine_remove(engine, engine->exited);
}

static struct process *add(struct engine *engine, uint32_t host_pid)
{
	struct process *process =
		process_add(&engine->processes, host_pid, engine->config.probes.detail == DETAIL_FULL);

	engine->live_processes++;
	engine->totals.processes++;
	return process;
}

/* A process whose arrival was lost is made up here, and named by its next record. */
struct process *engine_process(struct engine *engine, uint32_t host_pid)
{
	return process_find(engine->processes, host_pid) ?: add(engine, host_pid);
}

static void add_code(struct process *process, struct code_range range)
{
	const struct code_range *known = code_map_find(process->space->code, range.start);

	if (!range.binary->image)
		binary_locate(&range, process->proc_id, process->start_ns ? process->uid : ANY_USER);
	if (!known || memcmp(known, &range, sizeof(range)) != 0)
		code_map_add(&process->space->code, &range);
	binary_unref(range.binary);
}

static void add_vdso(struct engine *engine, struct process *process, uint64_t start, uint64_t end)
{
	bool narrow = process->identity.bits == 32;
	struct binary *vdso =
		binary_intern(&engine->binaries, &(struct binary_id){.inode = narrow}, "[vdso]");

	if (narrow)
		vdso->image = probes_compat_vdso(engine->probes, &vdso->image_size);
	else
		binary_use_own_vdso(vdso);
	add_code(process, (struct code_range){start, end, 0, vdso});
}

static void add_listed_code(struct engine *engine, struct process *process,
			    const struct proc_mapping *mapping)
{
	struct code_range range = {mapping->listed.start, mapping->listed.end, mapping->file_offset, NULL};
	const struct code_range *known = code_map_find(process->space->code, range.start);

	/* The probes name the same file more exactly, and earlier stacks need it kept open. */
	if (known && known->binary->id.inode == mapping->id.inode &&
	    known->start - known->file_offset == range.start - range.file_offset)
		range.binary = binary_ref(known->binary);
	else
		range.binary = binary_intern(&engine->binaries, &mapping->id, mapping->path);
	add_code(process, range);
}

static void on_listed(const struct proc_mapping *mapping, void *context)
{
	struct listing *listing = context;
	struct process *process = listing->process;
	const struct listed_mapping *listed = &mapping->listed;

	space_list_gap(process->space, listing->reached, listed->start);
	listing->reached = listed->end;
	space_list(process->space, listed, process->found_running, listing->time_ns);
	if (strcmp(mapping->path, "[vdso]") == 0)
		add_vdso(listing->engine, process, listed->start, listed->end);
	else if (listed->flags & VM_EXEC && listed->flags & REGION_FILE)
		add_listed_code(listing->engine, process, mapping);
}

void engine_list_mappings(struct engine *engine, struct process *process)
{
	struct listing listing = {engine, process, monotonic_ns(), 0};
	char exe[PATH_MAX];

	process->needs_listing = false;
	if (!process->proc_id || proc_read_maps(process->proc_id, on_listed, &listing) <= 0)
		return;
	space_listed(process->space, monotonic_ns());
	/* A process that dies meanwhile cuts its listing short, and then has no exe either. */
	if (proc_read_exe(process->proc_id, exe) == 0) {
		space_list_gap(process->space, listing.reached, UINT64_MAX);
		process_set_exe(process, exe);
	}
	process->found_running = false;
}

void engine_on_detail(struct engine *engine, struct process *process, const struct wire_detail *record)
{
	/* Another process that shares the memory was first. */
	if (record->full && process->space->tracked)
		return;
	space_set_tracked(process->space, record->full);
	if (record->full)
		process->found_running = process->needs_listing = engine->some_need_listing = true;
}

static void on_file_mapping(struct engine *engine, struct process *process, const struct wire_mapping *record)
{
	struct binary_id id = {record->device, record->inode, record->file_size};
	auto_free char *path = path_from_wire(&record->path);
	struct binary *binary = binary_intern(&engine->binaries, &id, path);

	if (!binary->device_path && record->device_path.complete)
		binary->device_path = path_from_wire(&record->device_path);
	if (record->area.traits & WIRE_MAPPING_EXE)
		process_set_exe(process, path);
	add_code(process,
		 (struct code_range){record->area.start, record->area.end, record->file_offset, binary});
}

void engine_on_mapping(struct engine *engine, struct process *process, const struct wire_mapping *record)
{
	const struct wire_area *area = &record->area;
	char name[sizeof(area->name) + 1] = "";
	struct listed_mapping listed = {
		.start = area->start,
		.end = area->end,
		.flags = model_flags(area->vm_flags, area->traits & WIRE_MAPPING_FILE),
		.name = area->traits & WIRE_MAPPING_STACK  ? "[stack]"
			: area->traits & WIRE_MAPPING_VDSO ? "[vdso]"
							   : name,
	};

	memcpy(name, area->name, sizeof(area->name));
	if (area->start >= area->end)
		return;
	if (area->traits & WIRE_MAPPING_FAULTED) {
		free(process->faulted_file);
		process->faulted_file = path_from_wire(&record->path);
		return;
	}
	if (area->traits & WIRE_MAPPING_LAYOUT)
		space_list(process->space, &listed, process->found_running, record->header.time_ns);
	if (area->traits & WIRE_MAPPING_PATHS)
		on_file_mapping(engine, process, record);
	else if (area->traits & WIRE_MAPPING_VDSO)
		add_vdso(engine, process, area->start, area->end);
}

static void inherit(struct engine *engine, struct process *child, const struct wire_process *record)
{
	struct process *parent = process_find(engine->processes, record->forker_host_pid);

	if (!parent || parent->exited_ns) {
		child->needs_listing = engine->some_need_listing = true;
		return;
	}
	process_set_space(child,
			  record->arrival == ARRIVAL_SHARED
				  ? space_ref(parent->space)
				  : space_fork(parent->space, engine->config.probes.detail == DETAIL_FULL));
	process_set_exe(child, parent->exe);
}

static void start_from_present(struct engine *engine, struct process *process,
			       const struct wire_process *record)
{
	process->found_running = process->space->partial_history = true;
	process->gpu.ranges.partial =
		record->gpu_devices & (WIRE_GPU_UVM | WIRE_GPU_UNSURE) || record->arrival == ARRIVAL_UPDATE;
	if (record->gpu_devices)
		engine_enlist_gpu_user(engine, process, record->gpu_devices);
	if (engine->config.textfile && process->proc_id)
		(void)proc_read_faults(process->proc_id, &process->faults_counted);
	for (size_t i = 0; i < engine->config.pid_count; i++)
		process->is_target |= engine->config.pids[i] == process->identity.pid;
	if (record->arrival == ARRIVAL_FOUND)
		engine_list_mappings(engine, process);
	else if (record->mappings > WIRE_LAYOUT_MAPPINGS)
		process->needs_listing = engine->some_need_listing = true;
}

static void close_failures(struct engine *engine, struct process *process)
{
	engine_count_storms(engine, process);
	engine_tell_repeats(engine, process, NULL, true);
	engine_forget_storms(engine, process);
}

static void begin_program(struct engine *engine, struct process *process)
{
	close_failures(engine, process);
	engine_forget_gpu_user(engine, process);
	close_descriptor(&process->perf_map);
	process_set_exe(process, NULL);
	process_set_space(process, fresh_space(engine));
	process->found_running = process->needs_listing = false;
}

/* An exec by a thread hands the leader's start time on, so that is no exception. */
static bool pid_was_reused(const struct process *process, const struct wire_task *task)
{
	return process->start_ns && process->start_ns != task->start_ns;
}

static bool exec_was_lost(const struct process *process, uint32_t image_id)
{
	return process->image_id && image_id && process->image_id != image_id;
}

/* For a process whose fork was lost: its parent has the same code, unless either has called exec since. */
static void borrow_code(struct engine *engine, struct process *child, uint32_t parent_host_pid)
{
	struct process *parent = process_find(engine->processes, parent_host_pid);

	if (!parent || !child->image_id || parent->image_id != child->image_id || child->space->code)
		return;
	child->space->code = code_map_ref(parent->space->code);
	process_set_exe(child, parent->exe);
}

void engine_on_process(struct engine *engine, const struct wire_process *record)
{
	struct process *process = process_find(engine->processes, record->task.host_pid);

	if (process && pid_was_reused(process, &record->task)) {
		close_failures(engine, process);
		engine_remove(engine, process);
		process = NULL;
	}
	process = process ?: add(engine, record->task.host_pid);

	bool known = process->start_ns;
	bool missed_exec = record->arrival != ARRIVAL_EXEC && exec_was_lost(process, record->image_id);

	process_describe(process, record);
	/* While its runtime's files are there. */
	if (record->arrival != ARRIVAL_FORKED && record->arrival != ARRIVAL_SHARED)
		(void)engine_workload(engine, process->cgroup, false);
	if (record->arrival == ARRIVAL_EXEC || missed_exec)
		begin_program(engine, process);
	else if (record->arrival == ARRIVAL_FORKED || record->arrival == ARRIVAL_SHARED)
		inherit(engine, process, record);
	else if (!known)
		start_from_present(engine, process, record);
	/* Its arrival was lost, and a finding may be about to need its mappings. */
	if (missed_exec || (!known && record->arrival == ARRIVAL_UPDATE)) {
		process->space->has_gaps = true;
		borrow_code(engine, process, record->parent_host_pid);
		engine_list_mappings(engine, process);
	}
	/* A process that has been quiet since a loss sends no record that would show it. */
	if (record->arrival == ARRIVAL_FOUND && record->header.lost != process->lost) {
		process->lost = record->header.lost;
		process->space->has_gaps = process->gpu.ranges.partial = true;
		process->needs_listing = engine->some_need_listing = true;
	}
}

struct process *engine_identify(struct engine *engine, struct process *process, const struct wire_task *task)
{
	if (pid_was_reused(process, task)) {
		struct wire_kill kill = process->kill;

		close_failures(engine, process);
		engine_remove(engine, process);
		process = add(engine, task->host_pid);
		if (kill.header.time_ns > task->start_ns)
			process->kill = kill;
	}
	process->space->has_gaps |= !process->start_ns;
	process->start_ns = task->start_ns;
	identity_set_task(&process->identity, task);
	return process;
}

struct process *engine_identify_exit(struct engine *engine, struct process *process,
				     const struct wire_exit *record)
{
	if (process->image_id == record->image.id && !pid_was_reused(process, &record->task))
		return engine_identify(engine, process, &record->task);

	/* Its fork or exec was lost, so its faults were read against the mappings of another program. */
	auto_free struct fault *misread = process->faults;
	size_t count = process->fault_count;

	process->faults = NULL;
	process->fault_count = 0;
	process = engine_identify(engine, process, &record->task);
	if (exec_was_lost(process, record->image.id))
		begin_program(engine, process);
	process->image_id = record->image.id;
	process->identity.bits = record->image.bits;
	process->parent_host_pid = process->parent_host_pid ?: record->parent_host_pid;
	process->space->has_gaps = true;
	borrow_code(engine, process, record->parent_host_pid);
	for (size_t i = 0; i < count; i++) {
		if (misread[i].signal.header.time_ns > record->task.start_ns)
			process_reread_fault(process, &misread[i]);
		fault_release(&misread[i]);
	}
	return process;
}
