#include "user/engine/heap/go_profile.h"

#include "user/base/clock.h"
#include "user/symbols/go/profile.h"

#define STILL_FRESH (20 * MILLISECOND)

bool go_profile_is_readable(const struct process *process)
{
	return process->heap && process->heap->go.variables.buckets && process->space->tracked &&
	       process->proc_id && !process->exited_ns && !process->death_told;
}

uint64_t go_profile_take(struct process *process)
{
	struct go_heap *go = &process->heap->go;
	uint64_t began_ns = monotonic_ns();

	go_profile_read(process);
	go->read_at = process->growth.peak.own;
	go->read_ns = monotonic_ns();
	return go->read_ns - began_ns;
}

void go_profile_refresh(struct process *process)
{
	if (go_profile_is_readable(process) && monotonic_ns() > process->heap->go.read_ns + STILL_FRESH)
		(void)go_profile_take(process);
}
