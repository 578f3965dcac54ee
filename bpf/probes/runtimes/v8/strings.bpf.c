/* V8's strings: names are gathered and sent, and a script's lines are counted where they lie. */
#include "bpf/probes/runtimes/v8/objects.h"

#define MOST_INDIRECTIONS 3
#define STRING_UNCACHED 16 /* an external one that does not say where its characters are */
#define MOST_NAME_BYTES 2048
#define MOST_NAME_NODES 32

#define CHUNK_BYTES 65536
#define MOST_CHUNKS 256 /* of one script, and read in one walk */
#define SCRIPT_FIRST_LINE (V8_SCRIPT_NAME + V8_WORD)

struct name_record {
	struct wire_part part;
	__u8 bytes[2 * MOST_NAME_BYTES + 2];
};

DEFINE_MAP(v8_names, PERCPU_ARRAY, __u32, struct name_record, 1);

static __always_inline struct name_record *current_name(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&v8_names, &zero);
}

__noinline int v8_open_string(__u64 string)
{
	struct walk *walk = current_walk();

	if (!walk)
		return V8_UNREADABLE;

	struct v8_text *text = &STATE(walk)->text;

	text->length = int_at(walk, string - V8_OBJECT_TAG + V8_STRING_LENGTH);
	text->address = 0;
#pragma nounroll
	for (int i = 0; i <= MOST_INDIRECTIONS; i++) {
		__u64 type = type_of(walk, string), form = type & V8_STRING_FORM;

		if (type >= V8_STRING_TYPES)
			return V8_UNREADABLE;
		text->is_two_byte = !(type & V8_STRING_ONE_BYTE);
		if (form == V8_STRING_SEQUENTIAL) {
			text->address += string - V8_OBJECT_TAG + V8_STRING_FIRST;
			return V8_FLAT;
		}

		__u64 second = field_of(walk, string, V8_STRING_SECOND);

		if (form == V8_STRING_EXTERNAL) {
			text->address += second;
			return type & STRING_UNCACHED ? V8_UNREADABLE : V8_FLAT;
		}
		if (form == V8_STRING_CONS && int_at(walk, second - V8_OBJECT_TAG + V8_STRING_LENGTH)) {
			text->address = string;
			return V8_ROPE;
		}
		if (form == V8_STRING_SLICED)
			text->address = second >> 32 << text->is_two_byte;
		string = field_of(walk, string, V8_STRING_FIRST);
	}
	return V8_UNREADABLE;
}

/* Takes the string on top of the rope's stack. Returns whether all is well, and there are more. */
__noinline int v8_gather_piece(void)
{
	struct walk *walk = current_walk();
	struct name_record *record = current_name();

	if (!walk || !record)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 top = state->rope_depth - 1;
	int shape = v8_open_string(state->rope[top % MOST_ROPE_DEPTH]);

	if (shape == V8_ROPE && top + 1 < MOST_ROPE_DEPTH) {
		state->rope[top % MOST_ROPE_DEPTH] = field_of(walk, state->text.address, V8_STRING_SECOND);
		state->rope[state->rope_depth++ % MOST_ROPE_DEPTH] =
			field_of(walk, state->text.address, V8_STRING_FIRST);
		return true;
	}

	__u64 size = state->text.length << state->text.is_two_byte, used = record->part.size;
	__u16 head = size | state->text.is_two_byte * V8_TWO_BYTE_PIECE;

	if (shape != V8_FLAT || size >= MOST_NAME_BYTES || used >= MOST_NAME_BYTES ||
	    bpf_probe_read_user(record->bytes + used + sizeof(head), size, (void *)state->text.address))
		return false;
	record->bytes[used] = head;
	record->bytes[used + 1] = head >> 8;
	record->part.size = used + sizeof(head) + size;
	return --state->rope_depth != 0;
}

/* With no string, it sends an empty name. */
__noinline int v8_send_name(__u64 key, __u64 string)
{
	struct walk *walk = current_walk();
	struct name_record *record = current_name();

	if (!walk || !record)
		return 0;
	record->part = (struct wire_part){
		.header = header_of_stack(WIRE_PART, bpf_ktime_get_ns()), .routine = key, .part = V8_NAME};
	STATE(walk)->rope[0] = string;
	STATE(walk)->rope_depth = string != 0;
	if (string)
		REPEAT(v8_gather_piece, MOST_NAME_NODES);

	__u64 size = record->part.part_size = record->part.size;

	if (STATE(walk)->misread || STATE(walk)->rope_depth || size > sizeof(record->bytes) ||
	    !ring_has_room(walk->needed ? URGENCY_NEEDED : URGENCY_ROUTINE))
		return 0;
	ring_copy_batched(record, sizeof(record->part) + size);
	return routine_sent(key);
}

/* Adds the newlines of one block from `counted` on. Returns whether it could, and there is more. */
__noinline int v8_count_block(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 size = state->count_end - state->counted, sums = 0, *words = (__u64 *)walk->block;
	/* Each character of a word is tested at once. These have its lowest bit, and all but its highest. */
	__u64 shift = 7 + 8 * state->text.is_two_byte;
	__u64 ones = 0x0101010101010101 - state->text.is_two_byte * 0x0100010001000100,
	      low = ~(ones << shift);

	if (size < WALK_BLOCK_BYTES)
		__builtin_memset(words, 0, WALK_BLOCK_BYTES);
	else
		size = WALK_BLOCK_BYTES;
	barrier_var(size);
	if (size > WALK_BLOCK_BYTES ||
	    bpf_probe_read_user(words, size, (void *)(state->text.address + state->counted)))
		return false;
#pragma unroll
	for (int i = 0; i < WALK_BLOCK_BYTES / 8; i++) {
		__u64 difference = words[i] ^ ones * '\n';

		sums += ~(((difference & low) + low) | difference | low) >> shift;
		barrier_var(sums);
	}
	sums = (sums & 0x00ff00ff00ff00ff) + (sums >> 8 & 0x00ff00ff00ff00ff);
	state->newlines += sums * 0x0001000100010001 >> 48;
	state->counted += size;
	return state->counted < state->count_end;
}

/*
 * Counts on toward the text's end, to which its length has been cut. A whole chunk's count is remembered, so
 * a large script is read only once. Returns whether it could, and there is more.
 */
__noinline int v8_count_chunk(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 end = state->text.length << state->text.is_two_byte, before = state->newlines;

	state->count_end = state->counted + CHUNK_BYTES < end ? state->counted + CHUNK_BYTES : end;

	__u64 key = mix(state->script_key, ~state->count_end), known = recall(key);

	if (known) {
		state->newlines += known - 1;
		state->counted = state->count_end;
		return state->counted < end;
	}
	if (++state->chunks_read > MOST_CHUNKS)
		return false;
	REPEAT(v8_count_block, CHUNK_BYTES / WALK_BLOCK_BYTES);
	if (state->counted != state->count_end)
		return false;
	remember(key, state->newlines - before + 1);
	return state->counted < end;
}

/* In the script at hand; 0 if it is unknown. V8 has no table of lines until something asks for one. */
__noinline __u64 v8_line_of(__u64 character)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct v8_walk *state = STATE(walk);
	__u64 key = mix(state->script_key, character << 32), line = recall(key);

	state->misread = false;
	if (line || v8_open_string(field_of(walk, state->script, V8_SCRIPT_SOURCE)) != V8_FLAT ||
	    state->misread || character > state->text.length)
		return line;
	state->text.length = character;
	state->counted = state->newlines = 0;
	REPEAT(v8_count_chunk, MOST_CHUNKS);
	if (state->counted != character << state->text.is_two_byte)
		return 0;
	line = state->newlines + 1 + (__s32)integer_of(walk, state->script, SCRIPT_FIRST_LINE);
	if (state->misread)
		return 0;
	remember(key, line);
	return line;
}
