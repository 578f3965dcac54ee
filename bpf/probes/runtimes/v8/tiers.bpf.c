/* What runs the frame at hand, and how far it has got. */
#include "bpf/probes/runtimes/v8/code.h"

#define DATA_BYTES 64
#define WRAPPED_OBJECT 8

/* Above an exit frame lie the caller's frame pointer, the return address, and the arguments, last first. */
#define ALLOCATION_FLAGS 16
#define ALLOCATION_SIZE 24

/* Whether the frame's direct callee has asked the runtime for room, by two small integers. */
static __always_inline bool callee_allocates(struct walk *walk)
{
	const struct v8_walk *state = STATE(walk);
	__u64 exit = state->exit_fp;

	return exit && word_at(walk, exit) == state->callee_fp &&
	       !(word_at(walk, exit + ALLOCATION_FLAGS) & ~(3ULL << 32)) &&
	       !(word_at(walk, exit + ALLOCATION_SIZE) << 29);
}

/*
 * The interpreter writes its offset to the frame only before a call, which an allocation is not. Until then
 * it is in a register, and while a bytecode's handler waits for the collector it is nowhere to be found: that
 * gives 0.
 */
static __always_inline __u64 interpreters_offset(struct walk *walk, __u64 first, __u64 length)
{
	const struct v8_walk *state = STATE(walk);

	if (state->live_bytecode == state->bytecode && state->live_offset - first < length)
		return state->live_offset;
	return callee_allocates(walk) ? 0 : state->bytecode_offset >> 32;
}

/* Checks that the frame's code, or its bytecode if it has none, is its function's. Sets `offset` and
 * `edition`. */
__noinline int v8_tier_of_frame(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return UNKNOWN_TIER;

	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);

	if (!state->code) {
		if (!is_precompiled(walk, state->frame_pc) || (__u32)state->bytecode_offset ||
		    !open_object(walk, state->bytecode, V8_ARRAY_DATA, layout->bytecode_type,
				 &state->bytecode_map))
			return UNKNOWN_TIER;

		/* It counts from the tagged pointer. A function's entry is just before `first`. */
		__u64 first = layout->bytecode_data - V8_OBJECT_TAG,
		      length = block_word(walk, V8_ARRAY_LENGTH) >> 32;

		state->edition = length;
		state->offset = interpreters_offset(walk, first, length) - first + 1;
		return state->offset <= length ? INTERPRETED : UNKNOWN_TIER;
	}
	state->offset = state->frame_pc + state->frame_is_exact - state->code_start;
	state->edition = state->code_end - state->code_start;
	if (state->data == state->bytecode)
		return BASELINE;
	if (!read_block(walk, state->data - V8_OBJECT_TAG + V8_ARRAY_DATA, DATA_BYTES))
		return UNKNOWN_TIER;
	state->edition = block_word(walk, layout->data_id * V8_WORD);

	__u64 shared = block_word(walk, layout->data_shared * V8_WORD);

	if (shared != state->shared)
		shared = field_of(walk, shared, WRAPPED_OBJECT);
	return shared == state->shared ? OPTIMIZED : UNKNOWN_TIER;
}
