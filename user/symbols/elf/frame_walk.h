/* For the worker: the unwinding of one copied stack, each frame by whatever its code allows. */
#pragma once

#include "user/symbols/elf/cursor.h"
#include "user/symbols/elf/elf_reader.h"
#include "user/worker/suspects.h"

#define MAX_STACK_MODULES 96

struct frame_walk {
	struct walk_module {
		struct elf_reader *reader;
		uint64_t start;
		uint64_t end;
		uint64_t file_offset;
		uint64_t bias;
		bool is_vdso;
		struct suspect suspect;
	} modules[MAX_STACK_MODULES];
	size_t module_count;
	/* Each is noted before its tables are read, so after a failure the last is the one to blame. */
	struct walk_step {
		uint64_t address;
		uint64_t sp; /* 0 if unknown */
		bool exact; /* false for a return address */
		bool guessed;
		bool has_no_table;
	} steps[STACK_MAX_DEPTH];
	size_t step_count;
	struct suspect suspect; /* of the last step */
	enum stack_end end;
	size_t outer_at; /* the bytes from the start of this struct to the outer copy, or 0 */
	struct stack_copy copy; /* whose pointers are not used */
};

/* One block, to be freed, with room for both copies. It has no modules yet. */
struct frame_walk *frame_walk_new(const struct stack_copy *copy, size_t *size);

void walk_frames(struct frame_walk *walk);
