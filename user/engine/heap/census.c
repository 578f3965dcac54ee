#include "user/engine/heap/census.h"

#include "user/base/clock.h"
#include "user/symbols/runtime/live.h"

#define STILL_FRESH (100 * MILLISECOND)

bool census_is_possible(const struct process *process)
{
	return process->runtime && !process->exited_ns && !process->death_told && runtime_has_census(process);
}

uint64_t census_take(struct process *process, uint64_t least_bytes)
{
	uint64_t began_ns = monotonic_ns();
	struct census census;

	/* A heap that was touched in advance fills without the process growing. */
	process->heap = process->heap ?: must_calloc(1, sizeof(*process->heap));

	struct heap *heap = process->heap;

	if (runtime_census(process, &census) && census.total_bytes >= least_bytes) {
		census.time_ns = began_ns;
		heap_note_census(heap, &census);
	}
	heap->census_tried_ns = monotonic_ns();
	return heap->census_tried_ns - began_ns;
}

void census_refresh(struct process *process, bool was_refused)
{
	const struct heap *heap = process->heap;

	if (!census_is_possible(process) || (heap && monotonic_ns() < heap->census.time_ns + STILL_FRESH))
		return;

	/* A program that has been refused memory may have let go of the evidence by now. */
	(void)census_take(process, heap && was_refused ? heap->census.total_bytes / 4 * 3 : 0);
}
