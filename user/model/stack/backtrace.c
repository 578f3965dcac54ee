#include "user/model/stack/backtrace.h"

#include "user/base/scan.h"

#define DEEPEST_ALLOCATOR 24

/* Text that a library made and ran, as dataclasses does, has the same file as a program given to python -c.
 */
static bool is_generated(const struct stack *stack, const struct frame_name *name)
{
	const struct frame_name *outermost = stack->names + stack->name_count - 1;

	if (name->runtime != RUNTIME_PYTHON || !is_like(name->file, "<string>"))
		return false;
	while (!outermost->runtime)
		outermost--;
	return outermost->file && !is_like(outermost->file, "<string>");
}

/* With cgo, Go maps memory through a few lines of C, which have no name in a stripped program. */
static bool is_cgo_glue(const struct stack *stack, const struct frame_name *name)
{
	return name + 1 < stack->names + stack->name_count && is_like(name[1].function, "runtime.callCgo*");
}

enum owner backtrace_owner(const struct stack *stack, const struct frame_name *name)
{
	if (is_generated(stack, name))
		return OWNER_STANDARD;
	if (stack->frames[name->frame].in_c_library || is_cgo_glue(stack, name))
		return OWNER_SYSTEM;
	return frame_owner(name, stack_runtime(stack));
}

/* An allocator that is linked statically has helpers of any name. Returns the place after its entry point. */
static size_t past_allocator(const struct stack *stack)
{
	size_t past = 0;

	for (size_t i = 0; i < stack->name_count && i < DEEPEST_ALLOCATOR; i++) {
		const struct frame_name *name = &stack->names[i];

		if (name->runtime || (name->frame && stack->frames[name->frame].interrupted))
			break;
		past = is_allocator_frame(name) ? i + 1 : past;
	}
	return past;
}

const struct frame_name *backtrace_culprit(const struct stack *stack, size_t depth)
{
	if (!stack || !stack->name_count)
		return NULL;

	const struct frame_name *culprit = stack->names;
	enum owner best = OWNER_SYSTEM;

	for (size_t i = past_allocator(stack);
	     i < stack->name_count && stack->names[i].frame < depth && best < OWNER_USER; i++) {
		enum owner owner = backtrace_owner(stack, &stack->names[i]);

		if (owner > best) {
			best = owner;
			culprit = &stack->names[i];
		}
	}
	return culprit;
}

const struct frame_name *backtrace_caller(const struct stack *stack, const struct frame_name *culprit,
					  const struct frame_name *name)
{
	const struct frame_name *end = stack->names + stack->name_count;
	enum owner least = larger(backtrace_owner(stack, culprit), (enum owner)OWNER_RUNTIME);

	while (++name < end) {
		/* A stripped program's entry point is no help, like the start-up code around it. */
		bool is_entry_point = name + 1 == end && stack->end == STACK_COMPLETE && !name->runtime &&
				      backtrace_owner(stack, name - 1) == OWNER_SYSTEM;

		if (backtrace_owner(stack, name) >= least && !is_entry_point)
			return name;
	}
	return NULL;
}

static bool only_builds(const char *function)
{
	const char *last = function ? text_last(function, "::") : NULL;
	size_t length = last ? strlen(last + 2) : 0;

	/* C++ names a constructor after its class. */
	if (last && (size_t)(last - function) >= length && starts_with(last - length, last + 2))
		return true;
	return is_like(function, "*__init__", "*__new__", "*<*comp>", "*<genexpr>", "*.<init>", "*::new",
		       "*::clone");
}

const struct frame_name *backtrace_keeper(const struct stack *stack, size_t depth)
{
	const struct frame_name *culprit = backtrace_culprit(stack, depth), *keeper = culprit, *caller;

	while (keeper && only_builds(keeper->function) &&
	       (caller = backtrace_caller(stack, culprit, keeper)) && caller->frame < depth)
		keeper = caller;
	return keeper;
}

/* A frame that was read back has its offset or its address, and no key. */
static bool places_agree(const struct frame *a, const struct frame *b)
{
	return a->has_offset && b->has_offset ? a->offset == b->offset : frames_are_same(a, b);
}

bool backtrace_names_agree(const struct stack *a, const struct frame_name *left, const struct stack *b,
			   const struct frame_name *right)
{
	if (!left || !right)
		return left == right;
	if (!left->function || !right->function)
		return !left->function && !right->function &&
		       places_agree(&a->frames[left->frame], &b->frames[right->frame]) &&
		       strcmp(left->module ?: "", right->module ?: "") == 0;
	return strcmp(left->function, right->function) == 0 && left->line == right->line &&
	       strcmp(left->file ?: "", right->file ?: "") == 0;
}

bool backtraces_read_alike(const struct stack *a, size_t *depth, const struct stack *b, size_t b_depth,
			   size_t most)
{
	const struct frame_name *a_culprit = backtrace_culprit(a, *depth), *left = a_culprit;
	const struct frame_name *b_culprit = backtrace_culprit(b, b_depth), *right = b_culprit;
	size_t alike = 0;

	/* The dynamic loader's calls have no caller that would be shown, but are for different files. */
	if (!left || !right ||
	    (backtrace_owner(a, left) == OWNER_SYSTEM && stack_shared_depth(a, b) < smaller(most, a->depth)))
		return false;
	for (; left && right && right->frame < b_depth && backtrace_names_agree(a, left, b, right); alike++) {
		left = backtrace_caller(a, a_culprit, left);
		right = backtrace_caller(b, b_culprit, right);
	}
	if (alike < most && !backtrace_names_agree(a, left, b, right))
		return false;
	if (left)
		*depth = smaller(*depth, left->frame);
	return true;
}

/* The place of the first frame from `index` on that tells one site from another. */
static size_t next_telling(const struct stack *stack, size_t index, bool in_language)
{
	while (in_language && index < stack->depth && !stack->frames[index].runtime &&
	       (!stack->frames[index].binary || stack->frames[index].binary->is_internal))
		index++;
	return index;
}

size_t stack_shared_depth(const struct stack *a, const struct stack *b)
{
	bool in_language = stack_runtime(a);

	for (size_t left = 0, right = 0;; left++, right++) {
		left = next_telling(a, left, in_language);
		right = next_telling(b, right, in_language);
		if (left == a->depth || right == b->depth ||
		    !frames_are_same(&a->frames[left], &b->frames[right]))
			return left;
	}
}

uint64_t stack_hash(const struct stack *stack, size_t depth)
{
	bool in_language = stack_runtime(stack);
	uint64_t hash = 1;

	for (size_t i = 0; depth-- && (i = next_telling(stack, i, in_language)) < stack->depth; i++)
		hash = frame_hash(hash, &stack->frames[i]);
	return hash;
}

bool backtrace_has_function(const struct stack *stack, const char *function)
{
	for (size_t i = 0; stack && i < stack->name_count; i++)
		if (stack->names[i].function && strcmp(stack->names[i].function, function) == 0)
			return true;
	return false;
}
