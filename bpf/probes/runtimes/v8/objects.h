/* What the files of V8's walker share: the state of a walk, and how to read an object. */
#pragma once

#include "bpf/probes/runtimes/walk.h"
#include "user/model/kernel/v8.h"

#define MOST_ROPE_DEPTH 8
#define MOST_BUILTINS_BYTES (4 << 20)
#define WEAK_TAG 2

/* Characters that lie in one row. */
struct v8_text {
	__u64 address;
	__u64 length;
	__u64 is_two_byte;
};

/* A table that leads from an offset in code to something else, as far as it has been read. */
struct v8_table {
	__u64 next, end;
	__u64 sought;
	__u64 reached;
	__u64 entry; /* the offset that `value` is for */
	__u64 value;
	__u64 format, basis; /* only for safepoints, and for translations */
	__u64 bytecodes, bytecode_offset; /* only for baseline code; the offset is of the one after `value` */
};

struct v8_walk {
	__u64 value, misread; /* the first is here to spare the stack */
	__u64 thread; /* tells this isolate's numbers from another's */
	__u64 builtins;
	__u64 stack_end;
	__u64 fp, pc; /* of the next frame */
	__u64 pc_is_exact; /* and no return address */
	__u64 live_bytecode, live_offset; /* the interpreter's registers, for the innermost frame */
	__u64 may_be_native; /* the walk began at the registers, and has not yet met a script's function */
	__u64 exit_fp; /* where the walk began, if in the runtime */
	__u64 callee_fp, read_fp; /* of the last two frames that were read; 0 for a function's */
	/* The frame at hand. */
	__u64 frame_fp, frame_pc; /* the first is 0 between frames */
	__u64 frame_is_exact;
	__u64 offset; /* in its code or bytecode */
	__u64 shared; /* its own function's SharedFunctionInfo */
	__u64 bytecode, bytecode_offset; /* two of its slots, which mean that only if it is not optimized */
	__u64 code_start, code_end, is_maglev;
	__u64 edition; /* a function is optimized many times, and has other bytecode under a debugger */
	__u64 code, data; /* the Code that it runs, and an optimized one's deoptimization data */
	__u64 position; /* a SourcePosition: of the innermost function that is still to be added */
	__u64 own_position; /* if not 0, the better one for the frame's own function */
	/* The function at hand. */
	__u64 function, function_key;
	__u64 script, script_id, script_length, script_key;
	__u64 named_script; /* the key of the last frame's */
	__u64 shared_map, script_map, bytecode_map;
	__u64 chunks_read; /* of scripts, in this walk */
	struct v8_text text;
	/* Of the loop that is running. */
	union {
		__u64 scanned;
		struct v8_table table;
		struct {
			__u64 counted, count_end, newlines;
		};
		struct {
			__u64 rope[MOST_ROPE_DEPTH], rope_depth;
		};
	};
};
_Static_assert(sizeof(struct v8_walk) <= sizeof(((struct walk *)0)->state), "it fits");

#define STATE(walk) ((struct v8_walk *)(walk)->state)
#define LAYOUT(walk) ((const struct v8_layout *)(walk)->layout.words)

/*
 * A cold page can be out of reach: in swap, or hidden by the kernel to see which NUMA node uses it. It reads
 * as zeroes, which mean something to V8. So `misread` is cleared before a piece of work, and looked at after
 * it.
 */
#define VALUE_AT(type, walk, address)                                                                        \
	({                                                                                                   \
		long failed = bpf_probe_read_user(&STATE(walk)->value, sizeof(type), (void *)(address));     \
		STATE(walk)->misread |= failed;                                                              \
		(type) STATE(walk)->value;                                                                   \
	})
#define word_at(walk, address) VALUE_AT(__u64, walk, address)
#define int_at(walk, address) VALUE_AT(__u32, walk, address)
#define short_at(walk, address) VALUE_AT(__u16, walk, address)
#define byte_at(walk, address) VALUE_AT(__u8, walk, address)

#define field_of(walk, object, offset) word_at(walk, (object)-V8_OBJECT_TAG + (offset))
#define element_of(walk, array, index) field_of(walk, array, V8_ARRAY_DATA + (__u64)(index)*V8_WORD)
/* A small integer is in the upper half of its word. */
#define integer_of(walk, object, offset) int_at(walk, (object)-V8_OBJECT_TAG + (offset) + 4)
#define length_of(walk, array) integer_of(walk, array, V8_ARRAY_LENGTH)

/* A SourcePosition has these two numbers, each plus one. So 0 is no position. */
#define POSITION_CHARACTER(position) ((position) >> 1 & 0x3fffffff)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)

#define NO_TYPE 0xffff

static __always_inline bool is_object(__u64 word)
{
	return word % V8_WORD == V8_OBJECT_TAG;
}

static __always_inline __u64 type_by_map(struct walk *walk, __u64 map)
{
	/* While the collector moves an object, the old copy has the new one's address in place of its map. */
	if (map && !is_object(map))
		map = word_at(walk, map);
	return is_object(map) ? short_at(walk, map - V8_OBJECT_TAG + V8_MAP_TYPE) : NO_TYPE;
}

static __always_inline __u64 type_of(struct walk *walk, __u64 object)
{
	return is_object(object) ? type_by_map(walk, field_of(walk, object, 0)) : NO_TYPE;
}

/*
 * Reads the start of an object into the block, if it has that type. Reads are most of a walk's cost, so the
 * map that was last found to have the type is kept.
 */
static __always_inline bool open_object(struct walk *walk, __u64 object, const __u32 size, __u64 type,
					__u64 *known_map)
{
	if (!is_object(object))
		return false;
	STATE(walk)->misread |= !read_block(walk, object - V8_OBJECT_TAG, size);

	__u64 map = block_word(walk, 0);

	if (!map || (map != *known_map && type_by_map(walk, map) != type))
		return false;
	*known_map = map;
	return true;
}

/* V8 may run its builtins from a second mapping, next to what it compiles. */
static __always_inline bool is_precompiled(struct walk *walk, __u64 pc)
{
	return pc - walk->base - LAYOUT(walk)->text_address < LAYOUT(walk)->text_size ||
	       pc - STATE(walk)->builtins < MOST_BUILTINS_BYTES;
}

static __always_inline __u64 literal_of(struct walk *walk, __u64 index)
{
	return element_of(walk, element_of(walk, STATE(walk)->data, LAYOUT(walk)->data_literals), index) &
	       ~WEAK_TAG;
}

/* Calls `once` until it returns false, at most `turns` times. Returns whether there was more to do. */
#define REPEAT(once, turns)                                                                                  \
	({                                                                                                   \
		int turn = 0;                                                                                \
		_Pragma("nounroll") while (turn < (turns) && once()) turn++;                                 \
		turn == (turns);                                                                             \
	})

/* The same for `rounds` * `turns` times, of which the verifier goes through only `rounds` + `turns`. */
#define DEFINE_LOOP(name, once, rounds, turns)                                                               \
	__noinline int name##_round(void)                                                                    \
	{                                                                                                    \
		return REPEAT(once, turns);                                                                  \
	}                                                                                                    \
	__noinline int name(void)                                                                            \
	{                                                                                                    \
		return REPEAT(name##_round, rounds);                                                         \
	}

/* These two take three levels of calls, so only `step` itself may run them. */
extern __u64 v8_line_of(__u64 character);
extern int v8_send_name(__u64 key, __u64 string);

enum v8_shape {
	V8_UNREADABLE,
	V8_FLAT, /* the state's `text` has it */
	V8_ROPE, /* `text.address` is a cons string */
};

extern int v8_open_string(__u64 string);
