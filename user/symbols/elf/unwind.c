/*
 * The worker does the unwinding, in a libdw session made for the one stack. Only the binaries that the stack
 * points into are opened: of a large program's hundreds, a few.
 */

#include "user/base/machine.h"
#include "user/symbols/elf/elf_file.h"
#include "user/symbols/elf/frame_walk.h"
#include "user/worker/worker.h"

#define REMEMBERED_STACKS 256

struct unwinding {
	const struct stack_copy *copy;
	const struct code_range *ranges[MAX_STACK_MODULES];
	size_t range_count;
	struct frame frames[STACK_MAX_DEPTH];
	size_t depth;
	enum stack_end end;
};

/* A loop sends the same stack again and again, with only its data changed. */
static struct {
	uint64_t fingerprint;
	struct stack *stack;
} remembered[REMEMBERED_STACKS];

static uint64_t note_pointer(struct unwinding *unwinding, uint64_t fingerprint, uint64_t place, uint64_t word)
{
	const struct code_range *range = word ? code_map_find(unwinding->copy->code, word) : NULL;
	size_t i = 0;

	if (!range)
		return fingerprint;
	while (i < unwinding->range_count && unwinding->ranges[i] != range)
		i++;
	if (i == unwinding->range_count && i < MAX_STACK_MODULES)
		unwinding->ranges[unwinding->range_count++] = range;
	return hash_mix(hash_mix(hash_mix(fingerprint, place), word), (uintptr_t)range->binary);
}

static uint64_t note_pointers(struct unwinding *unwinding, uint64_t fingerprint,
			      const struct stack_copy *copy)
{
	uint64_t word;

	fingerprint =
		note_pointer(unwinding, hash_mix(hash_mix(fingerprint, copy->ip), copy->sp), 0, copy->ip);
	for (uint64_t offset = 0; copy_read_word(copy, offset, &word); offset += copy->bits / 8)
		fingerprint = note_pointer(unwinding, fingerprint, offset, word);
	return fingerprint;
}

/* Collects the code that the stack points into, and hashes those pointers with their places. */
static uint64_t survey(struct unwinding *unwinding)
{
	const struct stack_copy *copy = unwinding->copy;
	uint64_t fingerprint = note_pointers(unwinding, copy->jumped, copy), word;

	if (ON_ARM64 && copy_read_return_address(copy, &word))
		fingerprint = note_pointer(unwinding, fingerprint, 1, word);
	return copy->outer ? note_pointers(unwinding, fingerprint, copy->outer) : fingerprint;
}

/* `exact` is false for a return address, which is one past its call and may be in the next function. */
static bool add_frame(struct unwinding *unwinding, uint64_t address, bool exact)
{
	uint64_t inside = exact ? address : address - 1, bias;
	const struct code_range *range = code_map_find(unwinding->copy->code, inside);
	struct frame *frame = &unwinding->frames[unwinding->depth++];

	/* .NET runs its JIT code from a memfd. */
	if (range && starts_with(range->binary->path, "/memfd:") && !elf_file_of(range->binary))
		range = NULL;
	*frame = (struct frame){
		.address = address, .binary = range ? range->binary : NULL, .interrupted = exact};
	if (range) {
		const struct elf_file *file = elf_file_of(range->binary);

		frame->has_offset = true;
		/* Without its tables libdw follows a frame pointer that may be no such thing. */
		if (!file || !elf_outline_bias(&file->outline, range, &bias)) {
			frame->offset = inside - range->start + range->file_offset;
			unwinding->end = STACK_UNREADABLE_FILE;
			return false;
		}
		frame->offset = inside - bias;
	}
	if (unwinding->depth == STACK_MAX_DEPTH)
		unwinding->end = STACK_TOO_DEEP;
	return unwinding->depth < STACK_MAX_DEPTH;
}

/* Opening one file can lose the worker that has the earlier ones. That file is then left out of the next
 * round. */
static unsigned gather_modules(const struct unwinding *unwinding, struct frame_walk *walk)
{
	unsigned generation = worker_generation();

	walk->module_count = 0;
	for (size_t i = 0; i < unwinding->range_count; i++) {
		const struct code_range *range = unwinding->ranges[i];
		const struct elf_file *file = elf_file_of(range->binary);
		uint64_t bias;

		if (file && elf_outline_bias(&file->outline, range, &bias))
			walk->modules[walk->module_count++] = (struct walk_module){
				.reader = file->reader,
				.start = range->start,
				.end = range->end,
				.file_offset = range->file_offset,
				.bias = bias,
				.is_vdso = range->binary->image,
				.suspect = elf_file_suspect(range->binary, PLACE_DEVICE),
			};
	}
	return generation;
}

static int walk_task(void *data, int lent)
{
	walk_frames(data);
	return -1;
}

/* In a static program only the lack of unwind tables tells musl's code from the rest, if that has them. */
static void mark_musl(struct unwinding *unwinding, const struct frame_walk *walk, struct frame *first)
{
	size_t count = unwinding->frames + unwinding->depth - first;
	const struct binary *program = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct binary *binary = first[i].binary;

		if (binary && binary->elf && binary->elf->outline.has_musl_inside &&
		    !walk->steps[i].has_no_table)
			program = binary;
	}
	for (size_t i = 0; program && i < count; i++)
		first[i].in_c_library = first[i].binary == program && walk->steps[i].has_no_table;
}

static void walk_in_worker(struct unwinding *unwinding)
{
	const struct stack_copy *copy = unwinding->copy;
	size_t size;
	auto_free struct frame_walk *walk = frame_walk_new(copy, &size);
	unsigned generation;

	do
		generation = gather_modules(unwinding, walk);
	while (generation != worker_generation());

	int error = worker_run(&(struct errand){.task = walk_task,
						.data = walk,
						.size = size,
						.generation = generation,
						.suspect = &walk->suspect,
						.subject = "an unwind table"});
	size_t count = smaller(walk->step_count, (size_t)STACK_MAX_DEPTH);
	const struct code_range *last =
		count ? code_map_find(copy->code, walk->steps[count - 1].address) : NULL;

	if (error && last)
		elf_file_failed(last->binary, FAILURES_FOR_NOTHING);

	bool ends_well = walk->end == STACK_COMPLETE || walk->end == STACK_TOO_DEEP, goes_on = true;
	struct frame *first = &unwinding->frames[unwinding->depth];

	unwinding->end = !error && ends_well ? walk->end : STACK_NO_UNWIND_INFO;
	for (size_t i = 0; i < count && goes_on; i++) {
		goes_on = add_frame(unwinding, walk->steps[i].address, walk->steps[i].exact);
		first[i].sp = walk->steps[i].sp;
		first[i].guessed = walk->steps[i].guessed;
	}
	mark_musl(unwinding, walk, first);
}

static void unwind(struct unwinding *unwinding)
{
	const struct stack_copy *copy = unwinding->copy;
	uint64_t caller;

	if (copy->jumped)
		unwinding->frames[unwinding->depth++] =
			(struct frame){.address = copy->ip, .interrupted = true, .jumped_to = true};
	/* After a jump or a return to nowhere there may be no caller. libdw cannot read 32-bit Arm's tables.
	 */
	if (copy->size && !(ON_ARM64 && copy->bits == 32) &&
	    (!copy->jumped || (copy_read_return_address(copy, &caller) && code_map_find(copy->code, caller))))
		walk_in_worker(unwinding);
	if (!unwinding->depth && add_frame(unwinding, copy->ip, true))
		unwinding->end = ON_ARM64 && copy->bits == 32 ? STACK_NO_UNWIND_INFO : STACK_TOO_DEEP;
	if (!unwinding->frames[unwinding->depth - 1].binary)
		unwinding->end = STACK_UNKNOWN_CODE;
}

/* The fingerprint leaves out pointers into code that has no file. */
static bool is_all_in_files(const struct unwinding *unwinding)
{
	for (size_t i = 0; i < unwinding->depth; i++)
		if (!unwinding->frames[i].binary)
			return false;
	return true;
}

void stack_unwind(struct stack *stack)
{
	if (!stack || !stack->copy)
		return;

	struct unwinding unwinding = {.copy = stack->copy};
	uint64_t fingerprint = survey(&unwinding);
	__auto_type slot = &remembered[fingerprint % REMEMBERED_STACKS];

	if (slot->stack && slot->fingerprint == fingerprint) {
		stack_set_frames(stack, slot->stack->frames, slot->stack->depth, slot->stack->end);
		return;
	}
	unwind(&unwinding);
	stack_set_frames(stack, unwinding.frames, unwinding.depth, unwinding.end);
	if (is_all_in_files(&unwinding) && unwinding.end != STACK_UNREADABLE_FILE) {
		stack_unref(slot->stack);
		slot->stack = stack_of_frames(unwinding.frames, unwinding.depth, unwinding.end);
		slot->fingerprint = fingerprint;
	}
}

void unwind_forget(void)
{
	for (size_t i = 0; i < REMEMBERED_STACKS; i++) {
		stack_unref(remembered[i].stack);
		remembered[i].stack = NULL;
	}
}
