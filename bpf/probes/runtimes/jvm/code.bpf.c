/* The code cache: which blob an address is in, and which methods the compiler says are running there. */
#include "bpf/probes/runtimes/jvm/jvm.h"

#define FREE_SEGMENT 0xff
#define MOST_HOPS 48
#define MOST_HALVINGS 17

__noinline int jvm_find_heap(__u64 heap, __u64 index)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct code_heap *out = &STATE(walk)->heaps[index % MOST_CODE_HEAPS];

	out->low = user_word(heap + layout->heap_memory + layout->space_low);
	out->size = user_word(heap + layout->heap_memory + layout->space_high) - out->low;
	out->map = user_word(heap + layout->heap_map + layout->space_low);
	out->shift = user_int(heap + layout->heap_shift);
	return 0;
}

__noinline int jvm_find_code(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);
	__u64 queue = user_word(walk->base + layout->at.interpreter);
	__u64 list = user_word(walk->base + layout->at.code_heaps);
	__u64 heaps = user_word(list + layout->array_data), count = user_int(list + layout->array_length);

	state->interpreter = user_word(queue + layout->queue_buffer);
	state->interpreter_size = user_int(queue + layout->queue_limit);
	state->call_stub_return = user_word(walk->base + layout->at.call_stub_return);
	for (__u64 i = 0; i < MOST_CODE_HEAPS && i < count; i++)
		jvm_find_heap(user_word(heaps + i * WORD), i);
	return 0;
}

/* A heap's map has a byte for each segment: how far to go back, or 0 at the first of a block. */
__noinline int jvm_hop(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	__u8 distance = user_byte(STATE(walk)->cursor);

	STATE(walk)->cursor -= distance;
	return distance;
}

__noinline __u64 jvm_blob_in_heap(__u64 pc, __u64 index)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct jvm_walk *state = STATE(walk);
	const struct code_heap *heap = &state->heaps[index % MOST_CODE_HEAPS];

	if (pc - heap->low >= heap->size)
		return 0;
	state->cursor = heap->map + ((pc - heap->low) >> heap->shift);
	if (user_byte(state->cursor) == FREE_SEGMENT)
		return 0;
	for (int i = 0; i < MOST_HOPS; i++)
		if (!jvm_hop())
			return heap->low + ((state->cursor - heap->map) << heap->shift) +
			       LAYOUT(walk)->size_of_block;
	return 0;
}

__noinline __u64 jvm_section(__u64 blob, __u32 pointer, __u32 distance)
{
	return (pointer ? user_word(blob + pointer) : blob) + (distance ? user_int(blob + distance) : 0);
}

__noinline int jvm_find_blob(__u64 pc)
{
	struct walk *walk = current_walk();
	__u64 blob = 0;

	if (!walk)
		return false;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);

	for (int i = 0; i < MOST_CODE_HEAPS; i++)
		blob |= jvm_blob_in_heap(pc, i);
	if (!blob)
		return false;
	state->blob = blob;
	state->frame_size = (__u64)user_int(blob + layout->blob_frame_size) * WORD;
	state->is_method = user_short(blob + layout->blob_header_size) == layout->size_of_nmethod;
	for (int i = 0; i < JVM_SECTIONS; i++)
		state->sections[i] =
			jvm_section(blob, layout->sections[i].pointer, layout->sections[i].distance);
	return true;
}

/* The places are in the order of their code, and the one that is sought is from `cursor` up to `limit`. */
__noinline int jvm_halve(__u64 offset)
{
	struct walk *walk = current_walk();

	if (!walk || STATE(walk)->cursor >= STATE(walk)->limit)
		return false;

	struct jvm_walk *state = STATE(walk);
	__u64 size = LAYOUT(walk)->size_of_pc;
	__u64 middle = state->cursor + (state->limit - state->cursor) / size / 2 * size;
	__s64 found = (__s32)user_int(middle + LAYOUT(walk)->pc_offset);

	if (found < (__s64)offset) {
		state->cursor = middle + size;
		return true;
	}
	state->limit = middle;
	state->found_pc = state->sections[JVM_CODE] + found;
	state->found_scope = user_int(middle + LAYOUT(walk)->pc_scope);
	return true;
}

__noinline int jvm_find_place(__u64 pc)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct jvm_walk *state = STATE(walk);

	state->cursor = state->sections[JVM_PCS];
	state->limit = state->sections[JVM_PCS_END];
	state->found_pc = state->found_scope = 0;
	for (int i = 0; i < MOST_HALVINGS; i++)
		if (!jvm_halve(pc - state->sections[JVM_CODE]))
			return 0;
	state->found_pc = state->found_scope = 0;
	return 0;
}

__noinline __u64 jvm_next_number(void)
{
	struct walk *walk = current_walk();
	__u32 value = 0;

	if (!walk)
		return 0;

	__u64 bytes = user_word(STATE(walk)->cursor);

	for (int i = 0; i < JVM_NUMBER_BYTES; i++, bytes >>= 8) {
		STATE(walk)->cursor++;
		value += ((__u8)bytes - LAYOUT(walk)->number_bias) << 6 * i;
		if ((__u8)bytes < JVM_NUMBER_GOES_ON)
			break;
	}
	return value;
}

/* A scope begins with its caller's scope, its method and its bytecode. The last two count from 1. */
__noinline __u64 jvm_read_scope(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct jvm_walk *state = STATE(walk);

	state->cursor = state->sections[JVM_SCOPES] + state->scope;
	state->scope = jvm_next_number();

	__u64 method = jvm_next_number(), position = jvm_next_number();

	/* 0 is the locking of a synchronized method. */
	walk->frame.position = position ? position - 1 : 0;
	return method ? user_word(state->sections[JVM_METADATA] + (method - 1) * WORD) : 0;
}
