#include "user/symbols/elf/names.h"

#include <errno.h>

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/stack/backtrace.h"
#include "user/symbols/elf/known_names.h"
#include "user/symbols/elf/unwind.h"
#include "user/worker/worker.h"

static char *build_id_of(const struct elf_file *file)
{
	char hex[2 * MAX_BUILD_ID_BYTES + 1] = "";

	for (size_t i = 0; file && i < file->outline.build_id_size && i < MAX_BUILD_ID_BYTES; i++)
		add_text(hex, "%02x", file->outline.build_id[i]);
	return hex[0] ? must_strdup(hex) : NULL;
}

static int look_up_task(void *data, int lent)
{
	look_up(data);
	return -1;
}

static int ask_worker(const struct elf_file *file, struct lookup *lookup)
{
	const struct binary *binary = file->binary;
	struct suspect suspect = elf_file_suspect(binary, PLACE_DEBUG_FILES);

	lookup->reader = file->reader;
	lookup->use_debug_files = !binary->failures && !suspect_is_avoided(&suspect);
	/* The C library is in every stack. Its lines are seldom wanted, and take long to unpack. */
	lookup->want_lines = !is_system_library(binary->path);
	lookup->search = (struct debug_search){
		.inode = binary->id.inode, .proc_id = binary->proc_id, .user = binary->reader};
	set_text(lookup->search.path, "%s", binary->path);
	if (!lookup->use_debug_files)
		suspect.kind = PLACE_DEVICE;
	return worker_run(&(struct errand){.task = look_up_task,
					   .data = lookup,
					   .size = sizeof(*lookup),
					   .generation = file->generation,
					   .suspect = &suspect,
					   .subject = binary->path});
}

static const struct known_address *names_at(struct binary *binary, uint64_t offset)
{
	for (struct elf_file *file; (file = elf_file_of(binary));
	     elf_file_failed(binary, FAILURES_FOR_SYMBOLS_ONLY)) {
		const struct known_address *known = known_names_find(file, offset);

		if (known)
			return known;

		struct lookup lookup = {.offset = offset};
		int error = ask_worker(file, &lookup);

		if (!error)
			return known_names_add(file, &lookup);
		if (error == -EAGAIN)
			break;
	}
	return NULL;
}

static void name_frame(struct stack *stack, size_t index)
{
	static struct frame_name nameless;
	static const struct known_address unknown = {.names = &nameless, .count = 1};
	const struct frame *frame = &stack->frames[index];
	/* The offset of a frame whose file could not be read is no ELF address. */
	bool has_address = frame->binary && frame->has_offset &&
			   !(stack->end == STACK_UNREADABLE_FILE && index + 1 == stack->depth);
	const struct known_address *known =
		(has_address ? names_at(frame->binary, frame->offset) : NULL) ?: &unknown;

	for (const struct frame_name *name = known->names; name < known->names + known->count; name++) {
		stack->names = must_grow(stack->names, stack->name_count, sizeof(*stack->names));
		stack->names[stack->name_count++] = (struct frame_name){
			.frame = index,
			.module = frame->binary ? text_clean_copy(frame->binary->path) : NULL,
			.build_id = build_id_of(has_address ? frame->binary->elf : NULL),
			.function = must_strdup(name->function),
			.file = must_strdup(name->file),
			.line = name->line,
			.inlined = name->inlined,
		};
	}
}

void stack_name(struct stack *stack)
{
	if (!stack || stack->name_count)
		return;
	stack_unwind(stack);
	for (size_t i = 0; i < stack->depth; i++)
		name_frame(stack, i);
	/* A file that nobody maps any more was opened only for this. */
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].binary && !stack->frames[i].binary->mapped)
			elf_file_close(stack->frames[i].binary);
}
