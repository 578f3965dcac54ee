/* One frame of a stack: of native code, or of a language that a runtime interprets or compiles. */
#pragma once

#include "user/model/stack/binary.h"
#include "user/model/stack/routine.h"

/* Of native frames. A runtime's come on top of that. */
#define STACK_MAX_DEPTH 64
#define STACK_MOST_FRAMES (STACK_MAX_DEPTH + MOST_WALKED_FRAMES)

struct frame {
	struct binary *binary; /* NULL in code that has no file, such as a JIT's */
	uint64_t address; /* in the process, as unwinding found it; 0 for an interpreter's frame */
	uint64_t sp; /* 0 if unknown */
	uint64_t offset; /* the ELF address; for a caller, inside its call instruction */
	enum runtime runtime;
	bool interrupted; /* by a signal, or the innermost: `address` is no return address */
	bool jumped_to; /* there is no code here at all */
	bool has_offset; /* false if the file could not be read */
	bool guessed; /* found by scanning the stack */
	bool in_c_library; /* which is linked into the program, and may have no names */
	/* The rest is for a runtime's frame. */
	bool inlined;
	bool is_entry;
	uint64_t key;
	uint64_t position;
	struct routine *routine; /* NULL if it did not arrive */
	struct routine *source;
};

/* The one test of whether two frames are the same place. frame_hash() agrees with it. */
static inline bool frames_are_same(const struct frame *a, const struct frame *b)
{
	return a->runtime == b->runtime &&
	       (a->runtime ? a->key == b->key && a->position == b->position : a->address == b->address);
}

static inline uint64_t frame_hash(uint64_t hash, const struct frame *frame)
{
	return frame->runtime ? hash_mix(hash_mix(hash, frame->key), frame->position)
			      : hash_mix(hash, frame->address);
}
