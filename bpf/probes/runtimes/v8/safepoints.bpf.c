/* From a call in Maglev's code to the bytecode in which its function would go on, were the code given up. */
#include "bpf/probes/runtimes/v8/code.h"

/*
 * Maglev's calls are listed after its code, behind four ints: the second is their count, and the third has
 * the size of each of an entry's numbers. An entry has the return address, the index of the way to deoptimize
 * there and the address of that, each of the last two plus one. Then come a byte and a set of registers.
 */
#define SAFEPOINTS_HEADER 16
#define HAS_WAYS_OUT(format) ((format)&1)
#define REGISTERS_SIZE(format) ((format) >> 1 & 7)
#define ADDRESS_SIZE(format) ((format) >> 4 & 7)
#define INDEX_SIZE(format) ((format) >> 7 & 7)
#define SAFEPOINT_SIZE(format) (2 * ADDRESS_SIZE(format) + INDEX_SIZE(format) + 1 + REGISTERS_SIZE(format))

/* In deoptimization data, from its list of inlinings on. */
#define FIRST_WAY_OUT 4
#define WAY_OUT_WORDS 3

/* In translations. The opcodes that repeat some instructions follow the one that updates feedback. */
#define LAST_INTERPRETED_FRAME_OPCODE 1
#define REPEAT_ONE_AFTER_UPDATE 3
#define BASIS_HEADER 4

__noinline int v8_open_safepoints(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 first = state->code_end + SAFEPOINTS_HEADER, format = int_at(walk, state->code_end + 8);

	state->table =
		(struct v8_table){.next = first,
				  .end = first + int_at(walk, state->code_end + 4) * SAFEPOINT_SIZE(format),
				  .sought = state->frame_pc - state->code_start,
				  .format = format};
	return HAS_WAYS_OUT(format);
}

static __always_inline __u64 take_number(struct walk *walk, __u64 size)
{
	__u64 word = word_at(walk, STATE(walk)->table.next);

	STATE(walk)->table.next += size;
	return word & ((1ULL << 8 * size) - 1);
}

/* Code that has been given up returns to its way out. */
__noinline int v8_read_safepoint(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_table *table = &STATE(walk)->table;

	if (table->next >= table->end)
		return false;

	bool is_call = take_number(walk, ADDRESS_SIZE(table->format)) == table->sought;

	table->value = take_number(walk, INDEX_SIZE(table->format));
	table->reached = take_number(walk, ADDRESS_SIZE(table->format)) - 1;
	table->next += 1 + REGISTERS_SIZE(table->format);
	if (is_call || table->reached == table->sought)
		return false;
	table->value = 0;
	return true;
}

DEFINE_LOOP(v8_seek_safepoint, v8_read_safepoint, 32, 32)

/*
 * A translation has an opcode and three numbers. The first is how far back its basis lies, of which it may
 * repeat any instruction. Some go on with one to update feedback. Returns whether the outermost frame's comes
 * next, and is no repeat; the table is then past its opcode.
 */
__noinline int v8_open_translation(__u64 start)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_table *table = &STATE(walk)->table;
	__u64 plain = LAYOUT(walk)->plain_translation;

	table->next = start + 1;
	table->basis = start - v8_next_number();
	v8_next_number();
	v8_next_number();
	if (byte_at(walk, start) != plain) {
		__u64 opcode = byte_at(walk, table->next++),
		      update = byte_at(walk, table->basis + BASIS_HEADER);

		if (byte_at(walk, table->basis) == plain || opcode == update) {
			v8_next_number();
			v8_next_number();
		} else if (opcode != update + REPEAT_ONE_AFTER_UPDATE) {
			return false;
		}
	}
	return byte_at(walk, table->next++) <= LAST_INTERPRETED_FRAME_OPCODE;
}

/* Of the safepoint that was found: returns the bytecode in which the frame's own function would resume, and
 * sets `offset`. */
__noinline __u64 v8_resumed_bytecode(void)
{
	struct walk *walk = current_walk();

	if (!walk || !STATE(walk)->table.value)
		return 0;

	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);
	struct v8_table *table = &state->table;
	__u64 way_out = layout->data_inlinings + FIRST_WAY_OUT + (table->value - 1) * WAY_OUT_WORDS;
	__u64 start = element_of(walk, state->data, 0) - V8_OBJECT_TAG + V8_ARRAY_DATA +
		      (element_of(walk, state->data, way_out + 1) >> 32);

	if (element_of(walk, state->data, way_out + 2) >> 32 != table->reached ||
	    !(v8_open_translation(start) || v8_open_translation(table->basis)))
		return 0;

	/* This and two indexes, each with its sign below it. */
	__u64 offset = v8_next_number();

	state->offset = offset & 1 ? 0 : offset / 2 + 1;
	if (literal_of(walk, v8_next_number() / 2) != state->shared)
		return 0;

	/* The list of bytecodes comes just before that of the other literals. */
	__u64 bytecode = element_of(walk, element_of(walk, state->data, layout->data_literals - 1),
				    v8_next_number() / 2);

	return type_of(walk, bytecode) == layout->bytecode_type ? bytecode : 0;
}

/*
 * Node 24's Maglev has a table of positions only in late releases. But each way out is noted in the code's
 * relocations, which are written backwards, so that these come first and the last of them at the very start.
 */
#define STREAM_RELOCATIONS 16
#define NOTE_BYTES 21
#define NOTE_INLINING 9
#define NOTE_CHARACTER 15

static __always_inline __u64 backward_int(struct walk *walk, __u64 address)
{
	return __builtin_bswap32(int_at(walk, address));
}

/* Of the safepoint that was found, or 0. */
__noinline __u64 v8_noted_position(void)
{
	struct walk *walk = current_walk();

	if (!walk || !STATE(walk)->table.value)
		return 0;

	struct v8_walk *state = STATE(walk);
	__u64 count =
		(length_of(walk, state->data) - LAYOUT(walk)->data_inlinings - FIRST_WAY_OUT) / WAY_OUT_WORDS;
	__u64 notes = word_at(walk, state->code_start - LAYOUT(walk)->stream_body + STREAM_RELOCATIONS) -
		      V8_OBJECT_TAG + V8_ARRAY_DATA;
	__u64 note = notes + (count - state->table.value) * NOTE_BYTES;

	/* Each begins with its index. */
	if (count < 2 || backward_int(walk, notes) != count - 1 ||
	    backward_int(walk, notes + NOTE_BYTES) != count - 2 ||
	    backward_int(walk, note) != state->table.value - 1)
		return 0;
	return (__u64)(__u16)(backward_int(walk, note + NOTE_INLINING) + 1) << 31 |
	       (backward_int(walk, note + NOTE_CHARACTER) + 1 & 0x3fffffff) << 1;
}
