#include "user/symbols/runtime/runtime.h"

#include "user/symbols/runtime/perf_map.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

#define NAMES_AT_ONCE 1000

struct batch {
	size_t count;
	struct jit_name names[];
};
_Static_assert(sizeof(struct batch) + NAMES_AT_ONCE * sizeof(struct jit_name) <= ERRAND_MOST_BYTES,
	       "a batch fits");

struct wanted {
	uint64_t address;
	struct frame_name *name;
};

static bool is_unnamed(const struct frame_name *name)
{
	return !name->module && !name->function && !name->runtime;
}

static int by_address(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static int read_task(void *data, int lent)
{
	struct batch *batch = data;
	auto_close int fd = reopen_to_read(lent);

	perf_map_read(fd, batch->names, batch->count);
	return -1;
}

static bool name_batch(const struct process *process, const struct wanted *wanted, size_t count)
{
	size_t size = sizeof(struct batch) + count * sizeof(struct jit_name);
	auto_free struct batch *batch = must_calloc(1, size);
	struct suspect suspect = perf_map_suspect(process);

	for (; batch->count < count; batch->count++)
		batch->names[batch->count].address = wanted[batch->count].address;
	if (worker_run(&(struct errand){.task = read_task,
					.data = batch,
					.size = size,
					.lend = &process->perf_map,
					.suspect = &suspect,
					.subject = "a perf map"}))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!batch->names[i].function[0])
			continue;
		free(wanted[i].name->function);
		wanted[i].name->function = text_clean_copy(batch->names[i].function);
		wanted[i].name->jit = true;
	}
	return true;
}

/* Frame pointers that never lead back to known code may have been no frame pointers at all. */
static void drop_doubtful_frames(struct stack *stack)
{
	while (stack->name_count > 1 && is_unnamed(&stack->names[stack->name_count - 1]) &&
	       !stack->names[stack->name_count - 2].module && !stack->names[stack->name_count - 2].runtime)
		stack->depth = stack->names[--stack->name_count].frame;
}

static void seek_perf_map(struct process *process)
{
	if (process->perf_map < 0 && process->identity.ns_pid)
		process->perf_map = perf_map_open(process);
}

/* One pass over the perf map serves them all. Then the frames that nothing vouches for are dropped. */
static void name_frames(struct process *process, struct stack **stacks, size_t count)
{
	auto_free struct wanted *wanted = NULL;
	size_t wanted_count = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; stacks[i] && j < stacks[i]->name_count; j++) {
			struct frame_name *name = &stacks[i]->names[j];
			const struct frame *frame = &stacks[i]->frames[name->frame];

			if (!is_unnamed(name))
				continue;
			wanted = must_grow(wanted, wanted_count, sizeof(*wanted));
			wanted[wanted_count++] = (struct wanted){frame->address - !frame->interrupted, name};
		}
	}
	if (wanted_count) {
		seek_perf_map(process);
		qsort(wanted, wanted_count, sizeof(*wanted), by_address);
	}
	for (size_t done = 0; process->perf_map >= 0 && done < wanted_count; done += NAMES_AT_ONCE)
		if (!name_batch(process, wanted + done, smaller(wanted_count - done, NAMES_AT_ONCE)))
			break;
	for (size_t i = 0; i < count; i++)
		if (stacks[i])
			drop_doubtful_frames(stacks[i]);
}

const struct runtime_namer perf_map_namer = {seek_perf_map, name_frames};
