/*
 * Compiled code says which line it is at only where it calls. A page of the heap, though, is first touched
 * where a new object is filled in, between calls. Both compilers lay an allocation out alike:
 *
 *           jae  slow                    the thread's buffer is too full
 *           mov  [r15 + top], end
 *           ...                          the header, and zeroes
 *     done: ...
 *     slow: call the JVM                 which has the line
 *           jmp  done
 *
 * So an instruction between the first jump and `done` belongs to the line of that call.
 */
#include "bpf/probes/runtimes/jvm/jvm.h"

#define SCAN_ROUNDS 16
#define MOST_BYTES_TO_CALL 128
#define JUMP_ROUNDS 6
#define MOST_BYTES_TO_DONE 512

/* Whatever the register. The offset follows. */
#define STORE_TO_THREAD 0x878949
#define STORE_TO_THREAD_MASK 0xc7fffb
#define STORE_BYTES 3

#define NEAR_BRANCH 0x800f
#define NEAR_BRANCH_MASK 0xf0ff
#define NEAR_BRANCH_BYTES 6
#define SHORT_BRANCH 0x70
#define SHORT_BRANCH_MASK 0xf0
#define NEAR_JUMP 0xe9
#define SHORT_JUMP 0xeb

/* Moves `cursor` back, and returns whether it is at the store. */
__noinline int jvm_seek_store(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return true;

	__u64 code = user_word(--STATE(walk)->cursor);

	return (code & STORE_TO_THREAD_MASK) == STORE_TO_THREAD &&
	       (__u32)(code >> 8 * STORE_BYTES) == LAYOUT(walk)->thread_buffer + LAYOUT(walk)->buffer_top;
}

__noinline int jvm_seek_store_round(void)
{
	for (int i = 0; i < SCAN_ROUNDS; i++)
		if (jvm_seek_store())
			return true;
	return false;
}

/* 0 if no branch ends at that address. */
static __always_inline __u64 target_of_branch(__u64 end)
{
	__u64 code = user_word(end - NEAR_BRANCH_BYTES);

	if ((code & NEAR_BRANCH_MASK) == NEAR_BRANCH)
		return end + (__s32)(code >> 16);
	return (code >> 32 & SHORT_BRANCH_MASK) == SHORT_BRANCH ? end + (signed char)(code >> 40) : 0;
}

/* Moves `cursor` on, and returns the target of the jump that it was at, if that is not far behind the store.
 */
__noinline __u64 jvm_seek_jump(__u64 store)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	__u64 at = STATE(walk)->cursor++, code = user_word(at);
	__u64 target = (__u8)code == NEAR_JUMP	  ? at + 5 + (__s32)(code >> 8)
		       : (__u8)code == SHORT_JUMP ? at + 2 + (signed char)(code >> 8)
						  : 0;

	return target < at && target - store < MOST_BYTES_TO_DONE ? target : 0;
}

__noinline __u64 jvm_seek_jump_round(__u64 store)
{
	for (int i = 0; i < SCAN_ROUNDS; i++) {
		__u64 target = jvm_seek_jump(store);

		if (target)
			return target;
	}
	return 0;
}

/* Whether the way back from the call that returns to `after_call` leads past `pc`. */
static __always_inline bool returns_past(struct jvm_walk *state, __u64 store, __u64 after_call, __u64 pc)
{
	jvm_find_place(after_call + 1);
	state->cursor = after_call;
	for (int i = 0; i < JUMP_ROUNDS; i++) {
		__u64 done = jvm_seek_jump_round(store);

		/* A jump behind the next call is another allocation's. */
		if (done)
			return done > pc && state->cursor <= state->found_pc;
	}
	return false;
}

__noinline __u64 jvm_find_store(__u64 pc)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;
	STATE(walk)->cursor = pc;
	for (int i = 0; i < SCAN_ROUNDS; i++)
		if (jvm_seek_store_round())
			return STATE(walk)->cursor;
	return 0;
}

__noinline __u64 jvm_allocation_scope(__u64 store, __u64 pc)
{
	struct walk *walk = current_walk();
	__u64 slow = target_of_branch(store);

	if (!walk || store < STATE(walk)->sections[JVM_CODE] || slow <= pc)
		return 0;

	struct jvm_walk *state = STATE(walk);

	/* The return address of a call just before it would be described too. */
	jvm_find_place(slow + 1);

	__u64 scope = state->found_scope;

	return state->found_pc - slow <= MOST_BYTES_TO_CALL && returns_past(state, store, state->found_pc, pc)
		       ? scope
		       : 0;
}
