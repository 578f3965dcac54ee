/* For the worker: goes down each path through some x86-64 code, and keeps track of the stack on the way. */
#pragma once

#include "user/symbols/elf/cursor.h"

#define PATHS_PENDING 128
#define PATHS_BLOCKS 512
#define INSTRUCTIONS_PER_STACK 65536

/* A process's code, as far as it is in files. */
struct code {
	/* Returns how many bytes there are, up to `size`. */
	size_t (*read)(void *context, uint64_t address, uint8_t *bytes, size_t size);
	/* 0 if no symbol holds that address. */
	uint64_t (*function_start)(void *context, uint64_t address);
	void *context;
	unsigned decoded; /* instructions so far, for this stack */
};

struct path {
	uint64_t pc;
	uint64_t registers[X86_GENERAL_REGISTERS]; /* 0 for one that is unknown */
	uint64_t call_sp; /* the stack pointer at its latest call, or 0 */
	uint64_t rbp_slot; /* where it first pushed rbp, or 0 */
};

enum path_end {
	PATH_RETURNS,
	PATH_JUMPS_OUT, /* through a pointer at a fixed place, as to another library */
	PATH_JUMPS_COMPUTED, /* for a switch, or as a last call */
	PATH_DROPS_FRAME, /* sets the stack pointer to `frame_pointer` */
	PATH_ARRIVES, /* at `goal` */
	PATH_NONE_LEFT,
};

/* Set the first five, and leave the rest zero. */
struct paths {
	struct code *code;
	const struct cursor *cursor; /* for its stack */
	struct path start;
	uint64_t goal; /* or 0 */
	uint64_t frame_pointer; /* or 0 */
	bool incomplete; /* a bound was reached, and some path was not followed */
	unsigned decoded;
	struct path pending[PATHS_PENDING]; /* a ring */
	size_t first, pending_count;
	uint64_t seen[PATHS_BLOCKS];
	size_t seen_count;
};

/* The next path to come to an end. Those that pass fewer calls come first, as a call may never return. */
enum path_end paths_next(struct paths *paths, struct path *path);

/* Whether a call ends at `address`. `target` is 0 for one through a pointer. */
bool code_has_call_before(struct code *code, uint64_t address, uint64_t *target);
