#include "user/symbols/go/profile.h"

#include <fcntl.h>

#include "user/base/machine.h"
#include "user/symbols/elf/elf_file.h"
#include "user/symbols/go/buckets.h"
#include "user/symbols/go/variables.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

struct search {
	struct elf_reader *reader;
	uint64_t code_shift;
	struct go_variables variables;
};

struct reading {
	struct elf_reader *reader;
	uint32_t proc_id;
	uint64_t bias;
	struct go_variables variables;
	bool succeeded;
	struct go_profile profile;
};

static const struct elf_file *file_of(const struct code_range *range, uint64_t *bias)
{
	const struct elf_file *file = range ? elf_file_of(range->binary) : NULL;

	return file && elf_outline_bias(&file->outline, range, bias) ? file : NULL;
}

static int search_task(void *data, int lent)
{
	struct search *search = data;

	if (!go_find_variables(&search->reader->go_table, search->code_shift, &search->variables))
		search->variables = (struct go_variables){0};
	return -1;
}

bool go_profile_locate(struct process *process, uint64_t code_address)
{
	const struct code_range *range = code_map_find(process->space->code, code_address);
	uint64_t bias;
	const struct elf_file *file = file_of(range, &bias);

	if (!file || !file->outline.has_go)
		return false;

	struct search search = {file->reader, .code_shift = bias - range->start + range->file_offset};
	struct suspect suspect = elf_file_suspect(range->binary, PLACE_DEVICE);

	process->heap->go.code_address = code_address;
	if (!ON_ARM64 && process->identity.bits == 64 &&
	    !worker_run(&(struct errand){.task = search_task,
					 .data = &search,
					 .size = sizeof(search),
					 .generation = file->generation,
					 .suspect = &suspect,
					 .subject = range->binary->path}))
		process->heap->go.variables = search.variables;
	return true;
}

static int read_task(void *data, int lent)
{
	struct reading *reading = data;
	char path[40];

	set_text(path, "/proc/%u/mem", reading->proc_id);

	auto_close int memory = open_trusted(path, O_RDONLY);

	reading->succeeded = go_read_buckets(memory, &reading->reader->go_table, &reading->variables,
					     reading->bias, &reading->profile);
	return -1;
}

static struct stack *stack_of(const struct go_stack *listed, const struct code_map *code)
{
	struct frame frames[STACK_MAX_DEPTH];
	size_t depth = smaller(listed->depth, (size_t)STACK_MAX_DEPTH);

	for (size_t i = 0; i < depth; i++) {
		uint64_t address = listed->returns[i], bias;
		const struct code_range *range = code_map_find(code, address - 1);

		if (!file_of(range, &bias))
			return i ? stack_of_frames(frames, i, STACK_UNKNOWN_CODE) : NULL;
		frames[i] = (struct frame){range->binary, address, .offset = address - 1 - bias,
					   .has_offset = true};
	}
	return depth ? stack_of_frames(frames, depth, listed->is_cut ? STACK_TOO_DEEP : STACK_COMPLETE)
		     : NULL;
}

/* A site's `mappings` counts its allocations. It is from before the trace for as long as they stay the same.
 */
static struct site site_of(const struct process *process, const struct go_stack *listed)
{
	const struct heap *heap = process->heap;
	struct site site = {.bytes = listed->bytes,
			    .mappings = listed->allocations,
			    .samples = listed->samples,
			    .basis = BASIS_RUNTIME_PROFILE,
			    .key = listed->key,
			    .before_trace = !heap->go.rate && (process->space->partial_history ||
							       process->space->tracked_late)};

	for_each_site(earlier, &heap->profile) {
		if (earlier->key != site.key)
			continue;
		site.stack = stack_ref(earlier->stack);
		site.before_trace = earlier->before_trace && earlier->mappings == site.mappings;
		break;
	}
	site.stack = site.stack ?: stack_of(listed, process->space->code);
	site.depth = site.stack ? site.stack->depth : 0;
	return site;
}

static void keep_profile(struct process *process, const struct go_profile *profile)
{
	struct heap *heap = process->heap;
	size_t count = smaller(profile->count, (size_t)GO_PROFILE_STACKS);
	struct sites sites = {RESOURCE_RESIDENT, must_calloc(count, sizeof(struct site)), count,
			      .total_bytes = profile->bytes};

	for (size_t i = 0; i < count; i++)
		sites.site[i] = site_of(process, &profile->stacks[i]);
	sites_release(&heap->profile);
	heap->profile = sites;
	heap->profile_samples = profile->samples;
	heap->go.rate = profile->rate;
	heap->gaps = profile->rate ? heap->gaps & ~GAP_NO_PROFILE : heap->gaps | GAP_NO_PROFILE;
}

void go_profile_read(struct process *process)
{
	const struct go_heap *go = &process->heap->go;
	auto_free struct reading *reading = must_calloc(1, sizeof(*reading));
	const struct elf_file *file =
		file_of(code_map_find(process->space->code, go->code_address), &reading->bias);

	if (!file)
		return;
	reading->reader = file->reader;
	reading->proc_id = process->proc_id;
	reading->variables = go->variables;
	if (!worker_run(&(struct errand){
		    .task = read_task,
		    .data = reading,
		    .size = sizeof(*reading),
		    .generation = file->generation,
		    .suspect = &(struct suspect){process->uid, PLACE_PROCESS, process->proc_id},
		    .subject = "Go's heap profile"}) &&
	    reading->succeeded)
		keep_profile(process, &reading->profile);
}
