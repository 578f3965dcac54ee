/* For the worker: where the unwinding of a copied stack has got to. */
#pragma once

#include "user/model/stack/stack.h"

#define LOWEST_CODE (64 * KIB)

#define ARM64_LINK_REGISTER 30

/* x86-64's registers, by DWARF's numbering. */
enum {
	X86_RBP = 6,
	X86_RSP = 7,
	X86_GENERAL_REGISTERS = 16,
};

/* One frame. */
struct cursor {
	const struct stack_copy *copy;
	uint64_t registers[REGISTER_COUNT]; /* 0 for one that is unknown */
	uint64_t pc;
	bool exact; /* false for a return address */
	bool guessed; /* this frame or an inner one was found by scanning */
};

/* What came of trying to move a cursor to its caller. */
enum step {
	STEP_TAKEN,
	STEP_OUTERMOST,
	STEP_PAST_COPY,
	STEP_FAILED,
};

/* False past the end of the copy. */
bool copy_read_word(const struct stack_copy *copy, uint64_t offset, uint64_t *word);

/* Where a function that has only just been called would return to. */
bool copy_read_return_address(const struct stack_copy *copy, uint64_t *address);

static inline bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
	return copy_read_word(cursor->copy, address - cursor->copy->sp, word);
}

/* An address within the instruction that the frame is at. */
static inline uint64_t cursor_inside(const struct cursor *cursor)
{
	return cursor->pc - !cursor->exact;
}

/* For x86-64: returns to the address that the stack has at `slot`. */
enum step cursor_return(struct cursor *cursor, uint64_t slot);
