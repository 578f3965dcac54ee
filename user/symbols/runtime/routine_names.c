#include "user/symbols/runtime/routine_names.h"

#include "user/symbols/runtime/language.h"
#include "user/worker/worker.h"

#define MOST_NAMED_POSITIONS 32

/* The routine's parts and then its source's, one after the other. */
struct naming {
	enum runtime runtime;
	uint64_t position;
	struct routine_name name;
	struct routine_part parts[2 * ROUTINE_PARTS];
	unsigned char bytes[];
};

static int name_task(void *data, int lent)
{
	struct naming *naming = data;
	const unsigned char *next = naming->bytes;

	for (struct routine_part *part = naming->parts; part < naming->parts + ARRAY_SIZE(naming->parts);
	     part++) {
		part->bytes = part->bytes ? next : NULL;
		next += part->size;
	}
	language_of(naming->runtime)
		->name(naming->parts, naming->parts + ROUTINE_PARTS, naming->position, &naming->name);
	return -1;
}

static char *copy_name(char *text, size_t size)
{
	text[size - 1] = '\0';
	return text[0] ? text_clean_copy(text) : NULL;
}

static struct named_position ask_worker(const struct frame *frame)
{
	struct naming head = {frame->runtime, .position = frame->position};
	size_t size = sizeof(head);

	for (size_t i = 0; i < ARRAY_SIZE(head.parts); i++) {
		struct routine_part part =
			routine_part(i < ROUTINE_PARTS ? frame->routine : frame->source, i % ROUTINE_PARTS);

		if (size + part.size <= ERRAND_MOST_BYTES)
			head.parts[i] = part;
		size += head.parts[i].size;
	}

	auto_free struct naming *naming = must_resize(NULL, 1, size);
	unsigned char *next = naming->bytes;

	*naming = head;
	for (size_t i = 0; i < ARRAY_SIZE(head.parts); i++)
		if (head.parts[i].bytes)
			next = mempcpy(next, head.parts[i].bytes, head.parts[i].size);
	if (worker_run(&(struct errand){.task = name_task,
					.data = naming,
					.size = size,
					.suspect = &(struct suspect){0},
					.subject = "the name of a function"}))
		return (struct named_position){0};
	return (struct named_position){
		frame->position, copy_name(naming->name.function, sizeof(head.name.function)),
		copy_name(naming->name.file, sizeof(head.name.file)), naming->name.line};
}

struct frame_name routine_name_frame(const struct frame *frame)
{
	struct frame_name name = {.runtime = frame->runtime, .inlined = frame->inlined};
	struct routine *routine = frame->routine;
	struct named_position named = {0};

	if (!routine || !language_of(frame->runtime) || !language_of(frame->runtime)->name)
		return name;
	for (size_t i = 0; i < routine->named_count && !named.line; i++)
		if (routine->named[i].position == frame->position)
			named = routine->named[i];

	bool is_kept = named.line;

	if (!is_kept)
		named = ask_worker(frame);
	/* What is incomplete may be whole the next time. */
	if (!is_kept && named.function && named.file && named.line &&
	    routine->named_count < MOST_NAMED_POSITIONS) {
		routine->named = must_grow(routine->named, routine->named_count, sizeof(*routine->named));
		routine->named[routine->named_count++] = named;
		is_kept = true;
	}
	name.function = is_kept ? must_strdup(named.function) : named.function;
	name.file = is_kept ? must_strdup(named.file) : named.file;
	name.line = named.line;
	return name;
}
