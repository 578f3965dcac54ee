/* Where one build of CPython keeps what a walk of its frames reads. All but the addresses are offsets. */
#pragma once

#include "user/model/kernel/runtimes.h"

/* The parts of a code object. The trait of a text is the width of a character. */
enum python_part {
	PYTHON_NAME,
	PYTHON_FILE,
	PYTHON_LINES, /* its trait has the first line, and above PYTHON_MINOR_SHIFT the version */
};

#define PYTHON_MINOR_SHIFT 24

struct python_layout {
	__u64 runtime_address; /* of _PyRuntime */
	__u64 loop_address; /* of _PyEval_EvalFrameDefault */
	__u64 loop_size;
	__u32 minor; /* 12 for 3.12 */
	__u32 runtime_interpreters;
	__u32 interpreter_next;
	__u32 interpreter_threads;
	__u32 thread_next;
	__u32 thread_id;
	__u32 thread_frame; /* in 3.11 and 3.12, of the pointer to a _PyCFrame */
	__u32 cframe_frame;
	__u32 cframe_previous;
	__u32 frame_previous;
	__u32 frame_code;
	__u32 frame_position;
	__u32 frame_entry; /* in 3.11 `is_entry`, and later `owner` */
	__u32 entry_owner; /* the least `owner` of a frame that stands for native code */
	__u32 code_file;
	__u32 code_name;
	__u32 code_first_line;
	__u32 code_lines;
	__u32 code_instructions;
	__u32 type_name;
	__u32 text_length;
	__u32 text_state;
	__u32 text_ascii; /* where the characters begin, if all are ASCII */
	__u32 text_other;
	__u32 bytes_size;
	__u32 bytes_data;
};
_Static_assert(sizeof(struct python_layout) <= LAYOUT_BYTES, "it fits");
