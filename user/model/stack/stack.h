/*
 * A call stack, in up to three stages: the bytes that a probe copied, the frames unwound from
 * them, and the frames' names. Most stacks are freed at the first stage, with their mapping.
 */
#pragma once

#include "user/model/kernel/basics.h"
#include "user/model/stack/code_map.h"

#define STACK_MAX_DEPTH 64

struct stack_copy {
	struct code_map *code;
	uint64_t time_ns;
	uint64_t registers[REGISTER_COUNT];
	uint64_t ip;
	uint64_t sp;
	unsigned bits;
	bool jumped; /* `ip` itself could not be run: the stack is as a call left it */
	size_t size;
	unsigned char bytes[]; /* from sp upward */
};

/* Whose frame it is. */
enum runtime {
	RUNTIME_NATIVE,
};

struct frame {
	struct binary *binary; /* NULL in code that has no file, such as a JIT's */
	uint64_t address; /* in the process, as unwinding found it; a runtime's is that of its function */
	uint64_t position; /* where a runtime is within that function */
	uint64_t offset; /* the ELF address; for a caller, inside its call instruction */
	enum runtime runtime;
	bool interrupted; /* by a signal, or the innermost: `address` is no return address */
	bool jumped_to; /* there is no code here at all */
	bool has_offset; /* false if the file could not be read */
};

/* One line of a backtrace. A frame has several when functions were inlined. All text is clean. */
struct frame_name {
	size_t frame;
	char *module;
	char *build_id;
	char *function;
	char *file;
	unsigned line;
	bool inlined;
	bool jit; /* named by the runtime's perf map */
};

enum stack_end {
	STACK_COMPLETE,
	STACK_TOO_DEEP,
	STACK_UNKNOWN_CODE,
	STACK_UNREADABLE_FILE,
	STACK_NO_UNWIND_INFO,
	STACK_CALLERS_DIFFER, /* this and the next only in a stack that was read back */
	STACK_OTHER_END,
};

struct stack {
	unsigned references;
	struct stack_copy *copy; /* NULL once unwound */
	struct frame *frames;
	size_t depth;
	enum stack_end end;
	bool file_is_gone; /* with STACK_UNREADABLE_FILE: it is nowhere, as against corrupt or out of reach */
	struct frame_name *names;
	size_t name_count;
	struct stack *prev, *next; /* among those not yet unwound, oldest first */
};

/* `copy->size` bytes follow at `bytes`. It must be bound to its process's code before it is unwound. */
struct stack *stack_copied(const struct stack_copy *copy, const void *bytes);
void stack_bind(struct stack *stack, struct code_map *code);

/* For a record that came without a stack: only the innermost frame can be named. */
struct stack *stack_from_ip(uint64_t ip, struct code_map *code);

/* A frame that is named already. `module` is clean, or NULL. */
struct stack *stack_of_one(const struct frame *frame, const char *module);

struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);
void frame_names_free(struct frame_name *names, size_t count);

/* Ends the first stage. The frames are copied. */
void stack_set_frames(struct stack *stack, const struct frame *frames, size_t depth, enum stack_end end);

/* The oldest stack that is not yet unwound, and the memory that all such stacks hold. */
struct stack *stack_oldest_copy(void);
size_t stack_copied_bytes(void);

/* The one test of whether two frames are the same place. stack_hash() agrees with it. */
static inline bool frames_are_same(const struct frame *a, const struct frame *b)
{
	return a->runtime == b->runtime && a->address == b->address && a->position == b->position;
}

/* How many innermost frames two unwound stacks share. */
size_t stack_shared_depth(const struct stack *a, const struct stack *b);
uint64_t stack_hash(const struct stack *stack, size_t depth);

const char *stack_end_name(unsigned end);
