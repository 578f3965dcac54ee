#include "user/engine/pictures.h"

#include "user/base/clock.h"
#include "user/diagnose/holders/layout.h"
#include "user/diagnose/holders/timeline.h"
#include "user/model/finding/ration.h"

/* With a reader this far behind, the queue's room is kept for the findings themselves. */
#define LONGEST_BACKLOG MIB

#define UNITS_PER_FINDING 256

static struct ration ration;

void engine_note_usage(struct engine *engine, struct process *process, uint64_t time_ns,
		       const struct wire_usage *usage)
{
	if (!wants_pictures(engine))
		return;
	engine_before_change(engine, process, time_ns);
	history_read_usage(process->space, time_ns, usage);
}

static struct process *find_living(const struct engine *engine, const struct wire_header *header)
{
	struct process *process =
		wants_pictures(engine) ? process_find(engine->processes, header->host_pid) : NULL;

	return process && !process->exited_ns ? process : NULL;
}

void engine_note_levels(struct engine *engine, const struct wire_levels *record)
{
	struct process *process = find_living(engine, &record->header);

	if (!process)
		return;
	history_read_usage(process->space, record->header.time_ns, &record->usage);
	process->space->history.file_resident = subtract_capped(record->usage.resident, record->own);
}

void engine_note_cgroup(struct engine *engine, const struct wire_cgroup *record)
{
	struct process *process = find_living(engine, &record->header);

	if (process && record->own)
		history_read_own(process->space, record->header.time_ns, record->own);
}

void engine_note_gpu_memory(struct engine *engine, struct process *process, uint64_t time_ns)
{
	if (wants_pictures(engine))
		gpu_ranges_sample(&process->gpu.ranges, time_ns);
}

static void add_timeline(struct engine *engine, struct process *process, const struct finding *finding,
			 struct timeline *timeline)
{
	struct cgroup_watch *cgroup;
	struct machine machine;

	history_sample(process->space, finding->time_ns, process_model_is_whole(process));
	if (finding_resident(finding))
		history_read_resident(process->space, finding->time_ns, finding_resident(finding));
	HASH_FIND(hh, engine->cgroups, &process->warned_cgroup, sizeof(process->warned_cgroup), cgroup);
	draw_timeline(process, cgroup, finding, timeline);
	if (finding->kind == KIND_THRASHING && !timeline->limit) {
		proc_read_machine(&machine);
		timeline->limit = machine.ram_and_swap;
	}
}

/* Fragmentation is a notice while the process copes, and only a map shows it. */
static bool is_worth_drawing(const struct finding *finding)
{
	return finding->severity != SEVERITY_NOTICE || resource_of(finding) != RESOURCE_NONE;
}

struct pictures *engine_draw(struct engine *engine, struct process *process, const struct finding *finding)
{
	if (!wants_pictures(engine) || process == &engine->nobody || !is_worth_drawing(finding))
		return NULL;

	struct pictures *pictures = must_calloc(1, sizeof(*pictures));
	struct layout *layout = &pictures->layout;
	enum resource resource = layout_resource(finding);
	uint64_t now = monotonic_ns();

	pictures->rationed = sink_backlog(engine->output->sink) > LONGEST_BACKLOG ||
			     !ration_allows(&ration, finding->severity, now);
	if (pictures->rationed)
		return pictures;
	add_timeline(engine, process, finding, &pictures->timeline);
	if (resource != RESOURCE_NONE)
		engine_find_sites(process, resource, UINT64_MAX, 0, &layout->sites);
	draw_layout(process, finding, layout);
	ration_spend(&ration, UNITS_PER_FINDING + pictures->timeline.count + layout->range_count, now);
	return pictures;
}

void pictures_free(struct pictures *pictures)
{
	if (pictures)
		layout_release(&pictures->layout);
	free(pictures);
}
