/* Where one build of V8 keeps what a walk of its frames reads. All but the addresses are offsets. */
#pragma once

#include "user/model/kernel/runtimes.h"

/*
 * The one part of a function's routine is its name, and that of its `source` the script's name. A frame's
 * position is its line. A name is a row of pieces. Each begins with 16 bits: its size in bytes, and this
 * mark.
 */
#define V8_NAME 0
#define V8_TWO_BYTE_PIECE 0x8000

/* What is alike in all known versions. A build whose own symbols say otherwise is unknown. */
enum v8_constant {
	V8_WORD = 8,
	V8_OBJECT_TAG = 1,
	V8_MAP_TYPE = 12,
	V8_MAP_WORDS = 8,
	V8_MAP_BITS = 14,
	V8_MAP_PROTOTYPE = 24,
	V8_MAP_CONSTRUCTOR = 32, /* or the map that it was made from */
	V8_MAP_DESCRIPTORS = 40,
	V8_OBJECT_PROPERTIES = 8,
	V8_OBJECT_ELEMENTS = 16,
	V8_FUNCTION_PROTOTYPE = 56, /* or the first map of its instances */
	V8_SYMBOL_TYPE = 128,
	V8_BIGINT_TYPE = 129,
	V8_NUMBER_TYPE = 130,
	V8_ODDBALL_TYPE = 131,
	V8_ARRAY_LENGTH = 8,
	V8_ARRAY_DATA = 16,
	V8_FRAME_MARKER = -8,
	V8_FRAME_FUNCTION = -16,
	V8_FRAME_BYTECODE = -32,
	V8_FRAME_OFFSET = -40,
	V8_ENTRY_FRAME = 1,
	V8_CONSTRUCT_ENTRY_FRAME = 2,
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_LINE_ENDS = 56,
	V8_SCOPE_LOCAL_COUNT = 2, /* an index */
	V8_STRING_LENGTH = 12,
	V8_STRING_FIRST = 16,
	V8_STRING_SECOND = 24,
	/* The bits of a string's type. */
	V8_STRING_TYPES = 128,
	V8_STRING_FORM = 7,
	V8_STRING_SEQUENTIAL = 0,
	V8_STRING_CONS = 1,
	V8_STRING_EXTERNAL = 2,
	V8_STRING_SLICED = 3,
	V8_STRING_THIN = 5,
	V8_STRING_ONE_BYTE = 8,
};

/* An isolate's stack guard begins with these. */
#define V8_ISOLATE_SELF 8
#define V8_ISOLATE_STACK_LIMIT 16

/* How a thread finds its isolate. */
enum v8_tls_model {
	V8_TLS_FIXED, /* `tls` is its distance from the thread pointer */
	V8_TLS_INDIRECT, /* `tls` is the address of that distance */
	V8_TLS_DYNAMIC, /* `tls` is the address of a module's number, and a place in that module's block */
};

#define V8_OPERAND_WIDTHS 3

struct v8_layout {
	__u64 text_address;
	__u64 text_size;
	__u64 tls;
	__u32 tls_model;
	__u32 allocations_lack_positions;
	/* These come from scripts/v8-layouts. */
	__u32 isolate_exit_fp; /* of the frame in which JavaScript has called the runtime */
	__u32 isolate_entry_sp; /* where it was first entered */
	__u32 isolate_call_fp; /* of the frame that has called a plain C function */
	__u32 isolate_call_pc;
	__u32 isolate_builtins;
	__u32 bytecode_positions;
	__u32 code_data; /* deoptimization data, or for baseline code the bytecode */
	__u32 code_positions;
	__u32 code_start;
	__u32 code_size;
	__u32 stream_code;
	__u32 stream_body;
	__u32 position_flag_bits;
	__u32 plain_translation; /* the opcode that begins one which updates no feedback */
	/* From the heap's pointer to its isolate. With no witness, from the start of a struct of their own.
	 */
	struct v8_heap_layout {
		__u32 limit;
		__u32 kept;
		__u32 witness; /* another pointer to the isolate, beyond the two */
	} heap;
	/* For the census. */
	struct v8_page_layout {
		__u16 is_apart; /* the next three are not in a page's header, but in what that points to */
		__u16 start; /* of its objects */
		__u16 end;
		__u16 links; /* to the next page of its space, and then to the previous */
	} page;
	struct v8_object_layout {
		__u16 free_type; /* that of a smaller gap is one less */
		__u16 free_unit; /* of its size */
		__u16 map_table_type;
		__u16 set_table_type;
		__u16 weak_table_type;
		__u16 dictionary_type;
	} objects;
	/* These come from the build's v8dbg_ symbols. */
	__u32 function_shared;
	__u32 shared_name;
	__u32 shared_script;
	__u32 shared_flags;
	__u32 scope_first_local; /* an index, like the next four */
	__u32 data_literals;
	__u32 data_id;
	__u32 data_shared;
	__u32 data_inlinings;
	__u32 bytecode_data;
	__u32 code_flags; /* 0 where it is not told, and Maglev is not in use */
	__u32 baseline_kind;
	__u32 shared_type;
	__u32 script_type;
	__u32 debug_info_type;
	__u32 scope_type;
	__u32 bytecode_type;
	__u32 stream_type;
	__u32 map_type;
	__u32 array_type; /* the kinds of hash table follow */
	__u32 bytes_type;
	__u32 doubles_type;
	__u32 properties_type;
	__u32 first_context_type;
	__u32 last_context_type;
	__u32 first_object_type;
	__u8 bytecode_sizes[V8_OPERAND_WIDTHS][256];
};
_Static_assert(sizeof(struct v8_layout) <= LAYOUT_BYTES, "it fits");
