/* Keeps the histories, and gives findings their timeline and layout, if the output shows them. */
#pragma once

#include "user/engine/state.h"
#include "user/model/finding/pictures.h"

static inline bool wants_pictures(const struct engine *engine)
{
	return engine->output->shows_pictures;
}

static inline void engine_before_change(struct engine *engine, struct process *process, uint64_t time_ns)
{
	if (!history_skips(&process->space->history, time_ns) && wants_pictures(engine))
		history_sample(process->space, time_ns, process_model_is_whole(process));
}

void engine_note_usage(struct engine *engine, struct process *process, uint64_t time_ns,
		       const struct wire_usage *usage);
void engine_note_levels(struct engine *engine, const struct wire_levels *record);
void engine_note_cgroup(struct engine *engine, const struct wire_cgroup *record);

/* Before and after each change to its GPU ranges. */
void engine_note_gpu_memory(struct engine *engine, struct process *process, uint64_t time_ns);

/* Once the finding has its sites. Returns NULL for one that gets none. */
struct pictures *engine_draw(struct engine *engine, struct process *process, const struct finding *finding);
void pictures_free(struct pictures *pictures);
