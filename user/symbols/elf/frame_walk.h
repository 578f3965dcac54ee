/* For the worker: libdw's unwinding of one copied stack. */
#pragma once

#include "user/model/stack/stack.h"
#include "user/symbols/elf/elf_reader.h"
#include "user/worker/suspects.h"

#define MAX_STACK_MODULES 96

struct frame_walk {
	struct walk_module {
		struct elf_reader *reader;
		uint64_t start;
		uint64_t end;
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
	} steps[STACK_MAX_DEPTH];
	size_t step_count;
	struct suspect suspect; /* of the last step */
	bool read_past_copy;
	enum stack_end end;
	struct stack_copy copy; /* whose `code` is not used */
};

void walk_frames(struct frame_walk *walk);

/* False past the end of the copy. */
bool copy_read_word(const struct stack_copy *copy, uint64_t offset, uint64_t *word);

/* Where a function that has only just been called would return to. */
bool copy_read_return_address(const struct stack_copy *copy, uint64_t *address);
