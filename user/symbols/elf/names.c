#include "user/model/stack/backtrace.h"
#include "user/symbols/elf/elf_file.h"
#include "user/symbols/elf/lookup.h"
#include "user/symbols/runtime/routine_names.h"
#include "user/worker/worker.h"

#define KNOWN_ADDRESSES_CAP 16384

/* One named lately. It outlasts the closing of its file, as a build runs one compiler again and again. */
struct known_address {
	struct known_key {
		struct binary_id binary;
		uint64_t content;
		uint64_t user;
		uint64_t offset;
	} key;
	struct frame_name *names; /* without their module or build id */
	size_t count;
	UT_hash_handle hh;
};

static struct known_address *table;

/* An inode can be used again, so a file without a build id is itself only while it stays open. */
static struct known_key key_of(const struct elf_file *file, uint64_t offset)
{
	uint64_t content = file->outline.build_id_size ? 0 : file->serial;

	for (size_t i = 0; i < file->outline.build_id_size && i < MAX_BUILD_ID_BYTES; i++)
		content = hash_mix(content, file->outline.build_id[i] + 1);
	return (struct known_key){file->binary->id, content, file->user, offset};
}

static char *copy_name(const char *text)
{
	return text[0] ? text_clean_copy(text) : NULL;
}

/* What it returns lasts until the next is added. */
static const struct known_address *remember(const struct elf_file *file, const struct lookup *lookup)
{
	struct known_address *known = must_calloc(1, sizeof(*known));

	if (HASH_COUNT(table) >= KNOWN_ADDRESSES_CAP)
		known_names_forget();
	known->key = key_of(file, lookup->offset);
	known->count = smaller(lookup->count, (size_t)MAX_INLINE_DEPTH);
	known->names = must_calloc(known->count, sizeof(*known->names));
	for (size_t i = 0; i < known->count; i++)
		known->names[i] = (struct frame_name){
			.function = copy_name(lookup->names[i].function),
			.file = copy_name(lookup->names[i].file),
			.line = lookup->names[i].line,
			.inlined = i + 1 < known->count,
		};
	HASH_ADD(hh, table, key, sizeof(known->key), known);
	return known;
}

void known_names_forget(void)
{
	for (struct known_address *known = table; known; known = known->hh.next)
		frame_names_free(known->names, known->count);
	HASH_FREE_ALL(table);
}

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
		struct known_key key = key_of(file, offset);
		struct known_address *known;

		HASH_FIND(hh, table, &key, sizeof(key), known);
		if (known)
			return known;

		struct lookup lookup = {.offset = offset};
		int error = ask_worker(file, &lookup);

		if (!error)
			return remember(file, &lookup);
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

	stack->has_unknown_go |=
		has_address && frame->binary->elf && frame->binary->elf->outline.has_unknown_go;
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

static void name_walked_frame(struct stack *stack, size_t index)
{
	stack->names = must_grow(stack->names, stack->name_count, sizeof(*stack->names));
	stack->names[stack->name_count] = routine_name_frame(&stack->frames[index]);
	stack->names[stack->name_count++].frame = index;
}

void stack_name(struct stack *stack)
{
	if (!stack || stack->name_count)
		return;
	stack_unwind(stack);
	for (size_t i = 0; i < stack->depth; i++)
		(stack->frames[i].runtime ? name_walked_frame : name_frame)(stack, i);
	/* A file that nobody maps any more was opened only for this. */
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].binary && !stack->frames[i].binary->mapped)
			elf_file_close(stack->frames[i].binary);
}
