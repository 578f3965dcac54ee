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
#define MOST_BYTES_TO_CALL 96
#define MOST_BYTES_TO_JUMP 48
#define MOST_BYTES_TO_DONE 384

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

__noinline int jvm_jumps_past(__u64 at, __u64 pc)
{
	__u64 code = user_word(at);
	__u64 target = (__u8)code == NEAR_JUMP	  ? at + 5 + (__s32)(code >> 8)
		       : (__u8)code == SHORT_JUMP ? at + 2 + (signed char)(code >> 8)
						  : 0;

	return target < at && target - pc - 1 < MOST_BYTES_TO_DONE;
}

__noinline int jvm_find_allocation(__u64 pc)
{
	struct walk *walk = current_walk();
	int round = 0;

	if (!walk)
		return false;

	struct jvm_walk *state = STATE(walk);

	state->cursor = pc;
	while (!jvm_seek_store_round())
		if (++round == SCAN_ROUNDS)
			return false;

	__u64 slow = target_of_branch(state->cursor);

	if (state->cursor < state->sections[JVM_CODE] || slow <= pc)
		return false;
	/* The return address of a call just before it would be described too. */
	jvm_find_place(slow + 1);
	if (state->found_pc - slow > MOST_BYTES_TO_CALL)
		return false;
	for (int i = 0; i < MOST_BYTES_TO_JUMP; i++)
		if (jvm_jumps_past(state->found_pc + i, pc))
			return true;
	return false;
}
