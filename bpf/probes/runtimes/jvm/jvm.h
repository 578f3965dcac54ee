/* What the files of HotSpot's walker share. Its frames lie on the native stack, and these are x86-64's. */
#pragma once

#include "bpf/probes/runtimes/walk.h"
#include "user/model/kernel/jvm.h"

#define MOST_CODE_HEAPS 4
#define WORD 8

struct jvm_walk {
	/* The native frame at hand. */
	__u64 pc, sp, fp;
	__u64 is_interrupted; /* `pc` is no return address */
	__u64 stack_end;

	struct code_heap {
		__u64 low, size, map, shift;
	} heaps[MOST_CODE_HEAPS];
	__u64 interpreter, interpreter_size;
	__u64 call_stub_return;

	/* The blob of compiled code that it is in. */
	__u64 blob;
	__u64 is_method;
	__u64 frame_size;
	__u64 sections[JVM_SECTIONS];
	__u64 scope; /* of the next method in it, if there is one */

	/* The method at hand. */
	__u64 bytecodes, bytecodes_size;
	__u64 body_end;
	__u64 has_lines;
	__u64 names[JVM_LINES];

	/* For searches. */
	__u64 cursor, limit;
	__u64 found_pc, found_scope;
};
_Static_assert(sizeof(struct jvm_walk) <= sizeof(((struct walk *)0)->state), "it fits");

#define STATE(walk) ((struct jvm_walk *)(walk)->state)
#define LAYOUT(walk) ((const struct jvm_layout *)(walk)->layout.words)

#ifdef __TARGET_ARCH_arm64
#define JVM_IS_WALKED false
#define jvm_register(address, name) 0
#else
#define JVM_IS_WALKED true
#define jvm_register(address, name)                                                                          \
	({                                                                                                   \
		struct pt_regs *saved = (void *)(address);                                                   \
		BPF_CORE_READ(saved, name);                                                                  \
	})
#endif

/* The running thread's JavaThread, or 0. Sets `stack_end`. */
extern __u64 jvm_find_thread(void);

extern int jvm_find_code(void);

/* Makes the blob that has `pc` the one at hand, and returns whether there is one. */
extern int jvm_find_blob(__u64 pc);

/* Of the first place from `pc` on that the method describes, sets `found_pc` and `found_scope`; or 0. */
extern int jvm_find_place(__u64 pc);

/* Each returns 0 unless the instruction at `pc` is part of an allocation. The first finds where that begins.
 */
extern __u64 jvm_find_store(__u64 pc);
extern __u64 jvm_allocation_scope(__u64 store, __u64 pc);

/* Returns the method of `scope`, sets the frame's position and moves `scope` outward. */
extern __u64 jvm_read_scope(void);

/* Makes it the method at hand and, unless it is only glue, the frame's routine. False if that is no method.
 */
extern int jvm_read_method(__u64 method);
extern int jvm_send_method(void);
