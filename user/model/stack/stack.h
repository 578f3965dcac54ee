/*
 * A call stack, in up to three stages: the bytes that a probe copied, the frames unwound from
 * them, and the frames' names. Most stacks are freed at the first stage, with their mapping.
 */
#pragma once

#include "user/model/stack/code_map.h"
#include "user/model/stack/interleave.h"

struct stack_copy {
	struct code_map *code;
	struct stack_copy *outer; /* the stack that the thread left for this one, as Go does; or NULL */
	struct walked_stack *walked; /* NULL unless a runtime has frames here */
	uint64_t time_ns;
	uint64_t registers[REGISTER_COUNT];
	uint64_t ip;
	uint64_t sp;
	unsigned bits;
	bool jumped; /* `ip` itself could not be run: the stack is as a call left it */
	bool has_just_run; /* what matters is the instruction before `ip` */
	size_t size;
	unsigned char bytes[]; /* from sp upward */
};

/* One line of a backtrace. A frame has several when functions were inlined. All text is clean. */
struct frame_name {
	size_t frame;
	char *module;
	char *build_id;
	char *function;
	char *file;
	unsigned line;
	enum runtime runtime;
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
	bool has_unknown_go; /* some frame is in a Go program whose table is not understood */
	struct frame_name *names;
	size_t name_count;
	struct stack *prev, *next; /* among those not yet unwound, oldest first */
};

/* `copy->size` bytes follow at `bytes`. It must be bound to its process's code before it is unwound. */
struct stack *stack_copied(const struct stack_copy *copy, const void *bytes);
void stack_bind(struct stack *stack, struct code_map *code, const struct routines *routines);

/* Before it is bound. */
void stack_add_outer(struct stack *stack, const struct stack_copy *copy, const void *bytes);

/* For a record that came without a stack: only the innermost frame can be named. */
struct stack *stack_from_ip(uint64_t ip, struct code_map *code);

/* A frame that is named already. `module` is clean, or NULL. */
struct stack *stack_of_one(const struct frame *frame, const char *module);

/* A language's frames that are known by name alone. Takes over `names`. */
struct stack *stack_of_names(struct frame_name *names, size_t count, enum stack_end end);

/* Frames that have no names yet. */
struct stack *stack_of_frames(const struct frame *frames, size_t depth, enum stack_end end);

struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);
void frame_names_free(struct frame_name *names, size_t count);

/* Ends the first stage. The native frames are copied, and a runtime's put among them. */
void stack_set_frames(struct stack *stack, const struct frame *frames, size_t depth, enum stack_end end);

/* The oldest stack that is not yet unwound, and the memory that all such stacks hold. */
struct stack *stack_oldest_copy(void);
size_t stack_copied_bytes(void);

/* The runtime that has frames in an unwound stack, if any has. `stack` may be NULL. */
enum runtime stack_runtime(const struct stack *stack);

const char *stack_end_name(unsigned end);
