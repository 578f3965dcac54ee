/* Compiled code: the object that an address lies in, and the tables that lead back to the source. */
#include "bpf/probes/runtimes/v8/code.h"

#define CODE_BYTES 64
#define CODE_KIND 15
#define WIDE_PREFIXES 2
#define MOST_TABLE_BYTES (16 << 20)

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* Sets the state's `code`, if that is an InstructionStream and has the address. */
__noinline int v8_take_stream(__u64 stream, __u64 pc)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct v8_layout *layout = LAYOUT(walk);
	__u64 code = word_at(walk, stream + layout->stream_code), body = stream + layout->stream_body;

	if (!is_object(code) || !read_block(walk, code - V8_OBJECT_TAG, CODE_BYTES) ||
	    block_word(walk, layout->code_start) != body || pc - body >= block_int(walk, layout->code_size))
		return false;

	struct v8_walk *state = STATE(walk);

	state->code = code;
	state->code_start = body;
	state->code_end = body + block_int(walk, layout->code_size);
	state->data = block_word(walk, layout->code_data);
	/* Maglev's kind follows baseline's. */
	state->is_maglev = layout->code_flags &&
			   (block_int(walk, layout->code_flags) & CODE_KIND) == layout->baseline_kind + 1;
	return true;
}

/* Tries the places from `scanned` down, and stays at the first stream. Few instructions look like a map. */
__noinline int v8_scan_block(void)
{
	struct walk *walk = current_walk();
	const __u64 span = WALK_BLOCK_BYTES - CODE_ALIGNMENT;

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 top = state->scanned;

	/* The page before the first stream may be a guard. */
	if (top % SMALL_PAGE_BYTES >= span && read_block(walk, top - span, span + V8_WORD)) {
#pragma unroll
		for (__u64 back = 0; back <= span; back += CODE_ALIGNMENT, state->scanned -= CODE_ALIGNMENT)
			if ((block_word(walk, span - back) & 0xffff800000000007) == V8_OBJECT_TAG)
				break;
		if (state->scanned < top - span)
			return true;
	}

	__u64 map = 0;

	if (bpf_probe_read_user(&map, sizeof(map), (void *)state->scanned) ||
	    (is_object(map) &&
	     short_at(walk, map - V8_OBJECT_TAG + V8_MAP_TYPE) == LAYOUT(walk)->stream_type))
		return false;
	state->scanned -= CODE_ALIGNMENT;
	return true;
}

DEFINE_LOOP(v8_seek_stream, v8_scan_block, 32, 64)

__noinline int v8_open_table(__u64 array, __u64 sought)
{
	struct walk *walk = current_walk();

	if (!walk || !is_object(array))
		return false;

	__u64 length = length_of(walk, array), start = array - V8_OBJECT_TAG + V8_ARRAY_DATA;

	STATE(walk)->table = (struct v8_table){.next = start, .end = start + length, .sought = sought};
	/* One that has not been made is `undefined`, whose length reads as far more. */
	return length && length < MOST_TABLE_BYTES;
}

/* Seven bits a byte, with the top bit set on all but the last. Branches here would swamp the verifier. */
static __always_inline __u64 read_number(struct walk *walk)
{
	struct v8_table *table = &STATE(walk)->table;
	__u64 word = word_at(walk, table->next), last_bytes = ~word & EACH_BYTE(0x80);
	__u64 own_bits = last_bytes ^ (last_bytes - 1);

	table->next += (own_bits & EACH_BYTE(1)) * EACH_BYTE(1) >> 56;
	word &= own_bits & EACH_BYTE(0x7f);
	word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
	word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
	return (word & 0x0fffffff) | (word >> 32) << 28;
}

/* An entry is a step in the code, with flags below it, and a step in the position, with its sign below it. */
__noinline int v8_read_position(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_table *table = &STATE(walk)->table;

	if (table->next >= table->end)
		return false;
	table->reached += read_number(walk) >> (LAYOUT(walk)->position_flag_bits & 3);
	if (table->reached > table->sought)
		return false;

	__u64 step = read_number(walk);

	table->entry = table->reached;
	table->value += step >> 1 ^ -(step & 1);
	return true;
}

DEFINE_LOOP(v8_seek_position, v8_read_position, 128, 128)

/* Baseline code lists the size of its prologue, and then of the code for each bytecode. */
__noinline int v8_read_bytecode(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_table *table = &STATE(walk)->table;

	if (table->next >= table->end)
		return false;
	table->reached += read_number(walk);
	if (table->reached >= table->sought)
		return false;

	__u64 opcodes = short_at(walk, table->bytecodes + table->bytecode_offset), first = opcodes & 0xff;

	table->value = table->bytecode_offset + 1;
	if (first >= WIDE_PREFIXES)
		table->bytecode_offset += LAYOUT(walk)->bytecode_sizes[0][first];
	else
		table->bytecode_offset +=
			1 + LAYOUT(walk)->bytecode_sizes[1 + (first & 1)][opcodes >> 8 & 0xff];
	return true;
}

DEFINE_LOOP(v8_seek_bytecode, v8_read_bytecode, 64, 64)

__noinline __u64 v8_next_number(void)
{
	struct walk *walk = current_walk();

	return walk ? read_number(walk) : 0;
}
