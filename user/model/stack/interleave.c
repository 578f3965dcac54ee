#include "user/model/stack/interleave.h"

struct walked_stack *walked_stack_new(const struct frames_figures *figures, const struct walked_frame *frames)
{
	struct walked_stack *walked = must_calloc(1, sizeof(*walked) + figures->count * sizeof(struct frame));

	memcpy(walked, figures, sizeof(*figures));
	for (size_t i = 0; i < figures->count; i++) {
		walked->sources[i] = frames[i].source;
		walked->frames[i] = (struct frame){
			.runtime = figures->runtime,
			.address = frames[i].ip,
			.sp = frames[i].sp,
			.inlined = frames[i].traits & WALKED_INLINED,
			.is_entry = frames[i].traits & WALKED_ENTRY,
			.key = frames[i].routine,
			.position = frames[i].position,
		};
	}
	return walked;
}

void walked_stack_bind(struct walked_stack *walked, const struct routines *routines)
{
	for (size_t i = 0; walked && i < walked->count; i++) {
		walked->frames[i].routine = routines_find(routines, walked->frames[i].key);
		walked->frames[i].source = routines_find(routines, walked->sources[i]);
	}
}

void walked_stack_free(struct walked_stack *walked)
{
	for (size_t i = 0; walked && i < walked->count; i++) {
		routine_unref(walked->frames[i].routine);
		routine_unref(walked->frames[i].source);
	}
	free(walked);
}

/* The last of the frames that share one native frame with `first`. */
static const struct frame *end_of_run(const struct walked_stack *walked, const struct frame *first)
{
	while (first + 1 < walked->frames + walked->count && !first->sp && !first->is_entry)
		first++;
	return first;
}

/* `outer` is the caller of `native`, or NULL if that was not found. */
static bool has_reached(const struct walked_stack *walked, const struct frame *run_end,
			const struct frame *native, const struct frame *outer)
{
	if (!run_end->sp)
		return native->address - walked->loop_start < walked->loop_end - walked->loop_start;
	if (outer && outer->sp > native->sp)
		return run_end->sp >= native->sp && run_end->sp < outer->sp;
	/* A signal handler's stack can lie anywhere. */
	return !native->binary && !outer;
}

/* A JVM's compiled frames have no frame pointer, so what the unwinder made of them is worth nothing. */
static size_t trusted_depth(const struct walked_stack *walked, const struct frame *native, size_t depth)
{
	for (size_t i = 0; walked->runtime == RUNTIME_JVM && i < depth; i++)
		if (!native[i].binary && !native[i].jumped_to)
			return i + 1;
	return depth;
}

static size_t add_run(struct frame *out, size_t count, const struct frame *first, const struct frame *last)
{
	for (; first <= last; first++)
		if (first->key)
			out[count++] = *first;
	return count;
}

size_t interleave(const struct walked_stack *walked, const struct frame *native, size_t depth,
		  struct frame out[STACK_MOST_FRAMES])
{
	const struct frame *next = walked->frames, *end = next + walked->count;
	size_t count = 0;

	depth = trusted_depth(walked, native, depth);
	for (size_t i = 0; i < depth; i++) {
		const struct frame *outer = i + 1 < depth ? &native[i + 1] : NULL;
		size_t first = count;

		/* What the unwinder found in code that has no file is the runtime's own frame, or its glue.
		 */
		bool is_replaced =
			!native[i].binary && walked->runtime != RUNTIME_PYTHON && !native[i].jumped_to;
		/* A fault in such code stays, unless the walk began right there. */
		bool is_elsewhere = native[i].interrupted &&
				    (next == end || end_of_run(walked, next)->address != native[i].address);

		if (is_replaced && is_elsewhere)
			out[count++] = native[i];
		while (next < end && has_reached(walked, end_of_run(walked, next), &native[i], outer)) {
			const struct frame *last = end_of_run(walked, next);

			count = add_run(out, count, next, last);
			next = last + 1;
			if (!last->sp)
				break;
		}
		if (!is_replaced)
			out[count++] = native[i];
		else if (first < count)
			out[first].interrupted = native[i].interrupted;
	}
	count = add_run(out, count, next, end - 1);
	if (!count)
		out[count++] = *native;
	return count;
}
