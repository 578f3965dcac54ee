#include "user/model/stack/stack.h"

static struct stack *not_unwound;
static size_t copied_bytes;

/* A copy keeps its code map alive, so that counts too. */
static size_t cost(const struct stack_copy *copy)
{
	return sizeof(*copy) + copy->size + (copy->outer ? copy->outer->size : 0) +
	       (copy->walked ? copy->walked->count * sizeof(struct frame) : 0) +
	       (copy->code ? copy->code->count * sizeof(struct code_range) : 0);
}

static struct stack_copy *keep_copy(const struct stack_copy *copy, const void *bytes)
{
	struct stack_copy *kept = must_resize(NULL, 1, sizeof(*copy) + copy->size);

	*kept = *copy;
	memcpy(kept->bytes, bytes, copy->size);
	return kept;
}

struct stack *stack_copied(const struct stack_copy *copy, const void *bytes)
{
	struct stack *stack = must_calloc(1, sizeof(*stack));

	stack->references = 1;
	stack->copy = keep_copy(copy, bytes);
	return stack;
}

void stack_add_outer(struct stack *stack, const struct stack_copy *copy, const void *bytes)
{
	free(stack->copy->outer);
	stack->copy->outer = keep_copy(copy, bytes);
}

void stack_bind(struct stack *stack, struct code_map *code, const struct routines *routines)
{
	stack->copy->code = code_map_ref(code);
	walked_stack_bind(stack->copy->walked, routines);
	copied_bytes += cost(stack->copy);
	DL_APPEND(not_unwound, stack);
}

struct stack *stack_from_ip(uint64_t ip, struct code_map *code)
{
	struct stack *stack = stack_copied(&(struct stack_copy){.ip = ip, .bits = 64}, "");

	stack_bind(stack, code, NULL);
	return stack;
}

struct stack *stack_of_one(const struct frame *frame, const char *module)
{
	struct stack *stack = must_calloc(1, sizeof(*stack));

	stack->references = stack->depth = stack->name_count = 1;
	stack->frames = must_calloc(1, sizeof(*frame));
	stack->names = must_calloc(1, sizeof(*stack->names));
	*stack->frames = *frame;
	stack->names->module = must_strdup(module);
	return stack;
}

struct stack *stack_of_names(struct frame_name *names, size_t count, enum stack_end end)
{
	struct stack *stack = must_calloc(1, sizeof(*stack));

	*stack = (struct stack){.references = 1,
				.frames = must_calloc(count, sizeof(*stack->frames)),
				.depth = count,
				.end = end,
				.names = names,
				.name_count = count};
	for (size_t i = 0; i < count; i++) {
		names[i].frame = i;
		stack->frames[i].runtime = names[i].runtime;
	}
	return stack;
}

struct stack *stack_ref(struct stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

static void drop_copy(struct stack *stack)
{
	if (!stack->copy)
		return;
	if (stack->prev) {
		DL_DELETE(not_unwound, stack);
		copied_bytes -= cost(stack->copy);
	}
	code_map_unref(stack->copy->code);
	walked_stack_free(stack->copy->walked);
	free(stack->copy->outer);
	free(stack->copy);
	stack->copy = NULL;
}

void frame_names_free(struct frame_name *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(names[i].module);
		free(names[i].build_id);
		free(names[i].function);
		free(names[i].file);
	}
	free(names);
}

void stack_unref(struct stack *stack)
{
	if (!stack || --stack->references)
		return;
	drop_copy(stack);
	for (size_t i = 0; i < stack->depth; i++) {
		binary_unref(stack->frames[i].binary);
		routine_unref(stack->frames[i].routine);
		routine_unref(stack->frames[i].source);
	}
	frame_names_free(stack->names, stack->name_count);
	free(stack->frames);
	free(stack);
}

void stack_set_frames(struct stack *stack, const struct frame *frames, size_t depth, enum stack_end end)
{
	const struct walked_stack *walked = stack->copy ? stack->copy->walked : NULL;
	struct frame all[STACK_MOST_FRAMES];

	if (walked) {
		depth = interleave(walked, frames, depth, all);
		frames = all;
		end = walked->cut_short ? STACK_TOO_DEEP : STACK_COMPLETE;
	}
	stack->frames = must_calloc(depth, sizeof(*frames));
	for (size_t i = 0; i < depth; i++) {
		stack->frames[i] = frames[i];
		binary_ref(frames[i].binary);
		routine_ref(frames[i].routine);
		routine_ref(frames[i].source);
	}
	if (stack->copy && stack->copy->has_just_run && stack->frames->has_offset)
		stack->frames->offset--;
	stack->depth = depth;
	stack->end = end;
	stack->file_is_gone =
		end == STACK_UNREADABLE_FILE && frames[depth - 1].binary && frames[depth - 1].binary->is_gone;
	drop_copy(stack);
}

struct stack *stack_of_frames(const struct frame *frames, size_t depth, enum stack_end end)
{
	struct stack *stack = must_calloc(1, sizeof(*stack));

	stack->references = 1;
	stack_set_frames(stack, frames, depth, end);
	return stack;
}

struct stack *stack_oldest_copy(void)
{
	return not_unwound;
}

size_t stack_copied_bytes(void)
{
	return copied_bytes;
}

enum runtime stack_runtime(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i].runtime)
			return stack->frames[i].runtime;
	return RUNTIME_NATIVE;
}

const char *stack_end_name(unsigned end)
{
	return NAME_AMONG(end, "complete", "too_deep", "unknown_code", "unreadable_file", "no_unwind_info",
			  "callers_differ", "other");
}
