/* Interpreters and JIT compilers: what the probes need to walk their frames, and what they find. */
#pragma once

#include "user/model/kernel/basics.h"

#define MOST_WALKED_FRAMES 64
#define ROUTINE_PARTS 4
#define MOST_PART_BYTES (768 * 1024)
#define LAYOUT_BYTES 1024
#define MAX_RUNTIME_BUILDS 256

/* The probes send a routine again after this long, so the loader need keep it only a little longer. */
#define ROUTINE_LIFETIME_NS (30 * 1000000000ULL)

/* Whose frame or limit it is. Go has limits of its own, but its frames are native. */
enum runtime {
	RUNTIME_NATIVE,
	RUNTIME_PYTHON,
	RUNTIME_JVM,
	RUNTIME_V8,
	RUNTIME_GO,
	RUNTIME_COUNT,
};

/* Memory on which a runtime sets a limit of its own. */
enum runtime_pool {
	POOL_HEAP,
	POOL_DIRECT_MEMORY,
	POOL_METASPACE,
	POOL_STACK,
	POOLS,
};

/* Where one build of a runtime keeps things. Its addresses are ELF addresses. */
struct runtime_layout {
	__u64 runtime;
	__u64 words[LAYOUT_BYTES / 8]; /* the struct of that runtime's own header */
};

enum walked_trait {
	WALKED_INLINED = 1, /* into the next frame */
	WALKED_ENTRY = 2, /* the interpreter's loop was entered for it, from native code */
};

/*
 * A routine is a function of the traced program, known by a key. The probes send its parts, such as its name
 * and its line table, ahead of the first frame that has its key. A frame with no routine only marks a place.
 */
struct walked_frame {
	__u64 routine;
	__u64 source; /* a second routine, which the functions of one script share; or 0 */
	__u64 position;
	__u64 sp; /* any address in its native frame; 0 if it shares the next frame's, or that is unknown */
	__u64 ip; /* of that native frame, or 0 */
	__u64 traits;
};

struct frames_figures {
	/* The interpreter's loop, in the process. Frames that have no `sp` go to its native frames in turn.
	 */
	__u64 loop_start;
	__u64 loop_end;
	__u32 runtime;
	__u16 count;
	__u16 cut_short;
};

/* One piece of one part of a routine. */
struct part_figures {
	__u64 routine;
	__u32 part;
	__u32 trait; /* a number that the language gives with the part, such as the width of a character */
	__u32 part_size;
	__u32 offset;
	__u32 size;
	__u32 reserved;
};

/* A thread has reached a breakpoint on the way to throwing an error. */
struct throw_figures {
	__u64 breakpoint;
	char message[96];
};
