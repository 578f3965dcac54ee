#include "user/engine/mappings.h"

#include "user/base/clock.h"
#include "user/host/binary_file.h"
#include "user/host/proc.h"
#include "user/model/space/calls.h"

struct listing {
	struct code_files *files;
	struct process *process;
	uint64_t time_ns;
	uint64_t reached;
};

static void add_code(struct process *process, struct code_range range)
{
	const struct code_range *known = code_map_find(process->space->code, range.start);

	if (!range.binary->image)
		binary_locate(&range, process->proc_id, process->start_ns ? process->uid : ANY_USER);
	if (!known || memcmp(known, &range, sizeof(range)) != 0)
		code_map_add(&process->space->code, &range);
	binary_unref(range.binary);
}

static void add_vdso(struct code_files *files, struct process *process, uint64_t start, uint64_t end)
{
	bool narrow = process->identity.bits == 32;
	struct binary *vdso = binary_intern(&files->binaries, &(struct binary_id){.inode = narrow}, "[vdso]");

	if (narrow)
		vdso->image = probes_compat_vdso(files->probes, &vdso->image_size);
	else
		binary_use_own_vdso(vdso);
	add_code(process, (struct code_range){start, end, 0, vdso});
}

static void add_listed_code(struct code_files *files, struct process *process,
			    const struct proc_mapping *mapping)
{
	struct code_range range = {mapping->listed.start, mapping->listed.end, mapping->file_offset, NULL};
	const struct code_range *known = code_map_find(process->space->code, range.start);

	/* The probes name the same file more exactly, and earlier stacks need it kept open. */
	if (known && known->binary->id.inode == mapping->id.inode &&
	    known->start - known->file_offset == range.start - range.file_offset)
		range.binary = binary_ref(known->binary);
	else
		range.binary = binary_intern(&files->binaries, &mapping->id, mapping->path);
	add_code(process, range);
}

static void on_listed(const struct proc_mapping *mapping, void *context)
{
	struct listing *listing = context;
	struct process *process = listing->process;
	const struct listed_mapping *listed = &mapping->listed;

	space_erase(process->space, listing->reached, listed->start, NULL);
	listing->reached = listed->end;
	space_list(process->space, listed, process->found_running, listing->time_ns);
	if (strcmp(mapping->path, "[vdso]") == 0)
		add_vdso(listing->files, process, listed->start, listed->end);
	else if (listed->flags & VM_EXEC && listed->flags & REGION_FILE)
		add_listed_code(listing->files, process, mapping);
}

void mappings_list(struct code_files *files, struct process *process)
{
	struct listing listing = {files, process, monotonic_ns(), 0};
	char exe[PATH_MAX];

	process->needs_listing = false;
	if (!process->proc_id || proc_read_maps(process->proc_id, on_listed, &listing) <= 0)
		return;
	space_listed(process->space, monotonic_ns());
	/* A process that dies meanwhile cuts its listing short, and then has no exe either. */
	if (proc_read_exe(process->proc_id, exe) == 0) {
		space_erase(process->space, listing.reached, UINT64_MAX, NULL);
		process_set_exe(process, exe);
	}
	process->found_running = false;
}

static void on_file_mapping(struct code_files *files, struct process *process,
			    const struct mapping_event *event)
{
	struct binary_id id = {event->device, event->inode, event->file_size};
	struct binary *binary = binary_intern(&files->binaries, &id, event->path);

	binary->device_path = binary->device_path ?: must_strdup(event->device_path);
	if (event->area.traits & AREA_EXE)
		process_set_exe(process, event->path);
	add_code(process,
		 (struct code_range){event->area.start, event->area.end, event->file_offset, binary});
}

void mappings_add(struct code_files *files, struct process *process, const struct mapping_event *event)
{
	const struct area *area = &event->area;
	char name[sizeof(area->name) + 1] = "";
	struct listed_mapping listed = {
		.start = area->start,
		.end = area->end,
		.flags = model_flags(area->vm_flags, area->traits & AREA_FILE),
		.name = area->traits & AREA_STACK  ? "[stack]"
			: area->traits & AREA_VDSO ? "[vdso]"
						   : name,
	};

	memcpy(name, area->name, sizeof(area->name));
	if (area->start >= area->end)
		return;
	if (area->traits & AREA_FAULTED) {
		free(process->faulted_file);
		process->faulted_file = must_strdup(event->path);
		return;
	}
	if (area->traits & AREA_LAYOUT)
		space_list(process->space, &listed, process->found_running, event->header.time_ns);
	if (area->traits & AREA_PATHS)
		on_file_mapping(files, process, event);
	else if (area->traits & AREA_VDSO)
		add_vdso(files, process, area->start, area->end);
}
