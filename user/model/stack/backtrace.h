/* Picks out the part of a stack that a reader cares about. */
#pragma once

#include "user/model/stack/known_files.h"
#include "user/model/stack/owner.h"

/*
 * The innermost name of the code that is most the user's own; NULL for no stack. `depth` limits the frames
 * considered.
 */
const struct frame_name *backtrace_culprit(const struct stack *stack, size_t depth);

/* The same, but past a constructor or a comprehension, which builds an object for its caller to keep. */
const struct frame_name *backtrace_keeper(const struct stack *stack, size_t depth);

/* The next caller of `name` that is as much the user's as `culprit`, or NULL. */
const struct frame_name *backtrace_caller(const struct stack *stack, const struct frame_name *culprit,
					  const struct frame_name *name);

enum owner backtrace_owner(const struct stack *stack, const struct frame_name *name);

/* The same function and line. Either may be NULL. */
bool backtrace_names_agree(const struct stack *a, const struct frame_name *left, const struct stack *b,
			   const struct frame_name *right);

/*
 * Whether two named stacks have the same culprit and then the same callers, by function and line, to `most`
 * in all. If so, `depth` is lowered to the frames of `a` in which they agree.
 */
bool backtraces_read_alike(const struct stack *a, size_t *depth, const struct stack *b, size_t b_depth,
			   size_t most);

/*
 * These two need no names. Where a stack has a language's frames, they pass over the runtime's own, which
 * differ from one allocation to the next. The first gives how many innermost frames of `a` are shared.
 */
size_t stack_shared_depth(const struct stack *a, const struct stack *b);
uint64_t stack_hash(const struct stack *stack, size_t depth);

bool backtrace_has_function(const struct stack *stack, const char *function);
