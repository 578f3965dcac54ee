/* Puts a runtime's frames among the native ones, in the order of the calls. */
#pragma once

#include "user/model/stack/frame.h"

/* What a probe's walker found, innermost first. */
struct walked_stack {
	struct frames_figures;
	uint64_t sources[MOST_WALKED_FRAMES]; /* the key of each frame's source */
	struct frame frames[];
};

struct walked_stack *walked_stack_new(const struct frames_figures *figures,
				      const struct walked_frame *frames);

/* Looks its routines up, while their keys still mean what they did. */
void walked_stack_bind(struct walked_stack *walked, const struct routines *routines);
void walked_stack_free(struct walked_stack *walked);

/* Returns how many frames it has put in `out`. They are not referenced. */
size_t interleave(const struct walked_stack *walked, const struct frame *native, size_t depth,
		  struct frame out[STACK_MOST_FRAMES]);
