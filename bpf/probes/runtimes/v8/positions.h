/* From a frame to its place in the script. Part of `step`, as the loops need every level of calls. */
#pragma once

#include "bpf/probes/runtimes/v8/code.h"

#define LONGEST_CALL_BYTES 32

/* As in V8's tables, `offset` counts from one before the code. */
static __always_inline __u64 position_in(struct walk *walk, __u64 table, __u64 offset)
{
	return v8_open_table(table, offset) && !v8_seek_position() ? STATE(walk)->table.value : 0;
}

/* Only a call has one. */
static __always_inline bool find_safepoint(struct walk *walk)
{
	return !STATE(walk)->frame_is_exact && v8_open_safepoints() && !v8_seek_safepoint();
}

/*
 * The collector is called from slow paths, which come after all other code and end by jumping back. One that
 * has no entry would be taken for part of whatever precedes it, so it gets that of the place that it serves.
 */
static __always_inline __u64 optimized_position(struct walk *walk)
{
	struct v8_walk *state = STATE(walk);
	struct v8_table *table = &state->table;
	__u64 positions = field_of(walk, state->code, LAYOUT(walk)->code_positions), offset = state->offset;
	__u64 position = position_in(walk, positions, offset), distance = offset - table->entry, target;

	if (!position)
		return state->is_maglev && find_safepoint(walk) ? v8_noted_position() : 0;
	/* In V8 11 an allocation has no entry, but the first store into the new object has. */
	if (LAYOUT(walk)->allocations_lack_positions && !state->frame_is_exact) {
		distance = distance < MOST_JUMP_DISTANCE ? distance : MOST_JUMP_DISTANCE;
		if (v8_jump_back(offset - distance, distance, table->entry, false) &&
		    (target = v8_jump_back(offset, MOST_JUMP_DISTANCE, table->entry, false)))
			return position_in(walk, positions, v8_first_store(target) ?: target);
	}
	if (table->reached > offset || (!state->is_maglev && distance <= LONGEST_CALL_BYTES))
		return position;
	target = v8_jump_back(offset, MOST_JUMP_DISTANCE, table->entry, true);
	return target ? position_in(walk, positions, target) : 0;
}

/*
 * Maglev compiles a loop's first turn apart, and then gives all the rest of the loop the position of its
 * head. For a call, the way to deoptimize knows better.
 */
static __always_inline __u64 position_of_call(struct walk *walk)
{
	__u64 bytecode = find_safepoint(walk) ? v8_resumed_bytecode() : 0;

	return bytecode ? position_in(walk, field_of(walk, bytecode, LAYOUT(walk)->bytecode_positions),
				      STATE(walk)->offset)
			: 0;
}

static __always_inline __u64 decode_position(struct walk *walk, enum tier tier)
{
	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);

	if (tier == OPTIMIZED)
		return optimized_position(walk);
	if (tier == BASELINE) {
		if (!v8_open_table(field_of(walk, state->code, layout->code_positions), state->offset))
			return 0;
		state->table.bytecodes = state->bytecode - V8_OBJECT_TAG + layout->bytecode_data;
		v8_seek_bytecode();
		if (state->table.reached < state->table.sought)
			return 0;
		state->offset = state->table.value;
	}
	return position_in(walk, field_of(walk, state->bytecode, layout->bytecode_positions), state->offset);
}

/* The function's own field will not do: a hot loop runs code that only its frame knows of. */
static __always_inline void find_code(struct walk *walk)
{
	struct v8_walk *state = STATE(walk);

	state->code = 0;
	if (!state->frame_pc || is_precompiled(walk, state->frame_pc) ||
	    v8_take_stream(recall(state->frame_pc), state->frame_pc))
		return;
	state->scanned = (state->frame_pc & -CODE_ALIGNMENT) - LAYOUT(walk)->stream_body;
	v8_seek_stream();
	if (v8_take_stream(state->scanned, state->frame_pc))
		remember(state->frame_pc, state->scanned);
}

/* Remembers the position and returns it, or else returns 0. */
static __always_inline __u64 if_well_read(struct walk *walk, __u64 key, __u64 position)
{
	if (STATE(walk)->misread || !position)
		return 0;
	remember(key, position);
	return position;
}

static __always_inline void find_position(struct walk *walk)
{
	struct v8_walk *state = STATE(walk);
	enum tier tier = v8_tier_of_frame();

	state->live_bytecode = state->position = state->own_position = 0;
	if (tier == UNKNOWN_TIER)
		return;

	__u64 key = mix(mix(state->function_key, state->edition + tier), state->offset);

	state->misread = false;
	if (!(state->position = recall(key)))
		state->position = if_well_read(walk, key, decode_position(walk, tier));
	if (tier != OPTIMIZED || state->frame_is_exact || !state->is_maglev)
		return;
	/* The lowest bit, which is no part of a position, says that it has been sought. */
	if (!(state->own_position = recall(~key)))
		state->own_position = if_well_read(walk, ~key, position_of_call(walk) | 1);
	state->own_position &= ~1ULL;
}
