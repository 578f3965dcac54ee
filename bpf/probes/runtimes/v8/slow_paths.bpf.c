/* The few x86-64 instructions by which a slow path is traced to the operation that it serves. */
#include "bpf/probes/runtimes/v8/code.h"

#define NEAR_JUMP 0xe9
#define SHORT_JUMP 0xeb

/* Where the jump at that offset leads, if there is one. Otherwise a number beyond all code. */
__noinline __u64 v8_jump_target(__u64 offset, int may_be_short)
{
	struct walk *walk = current_walk();
	__u64 bytes = walk ? word_at(walk, STATE(walk)->code_start + offset) : 0;

	if ((__u8)bytes == NEAR_JUMP)
		return offset + 5 + (__s32)(bytes >> 8);
	return (__u8)bytes == SHORT_JUMP && may_be_short ? offset + 2 + (signed char)(bytes >> 8) : -1;
}

/*
 * The target of the first jump, within a distance of an offset, that leads no further than `limit`; or 0. The
 * two bytes of a short jump can be part of another instruction.
 */
__noinline __u64 v8_jump_back(__u64 offset, __u64 distance, __u64 limit, int may_be_short)
{
#pragma nounroll
	for (__u64 i = 0; i < MOST_JUMP_DISTANCE; i++) {
		__u64 target = v8_jump_target(offset + i, may_be_short);

		if (target <= limit)
			return i < distance ? target : 0;
	}
	return 0;
}

/* Whether that is `mov %reg, -1(%reg)`, with or without the extra byte that r12 needs. */
__noinline int v8_stores_map(__u64 offset)
{
	struct walk *walk = current_walk();
	__u64 bytes = walk ? word_at(walk, STATE(walk)->code_start + offset) : 0;

	return (bytes & 0xffc0fff8) == 0xff408948 || (bytes & 0xffffc7fff8) == 0xff24448948;
}

/* The offset, plus one, of the first store into the object that has been allocated at that one; or 0. */
__noinline __u64 v8_first_store(__u64 offset)
{
#pragma nounroll
	for (__u64 i = 0; i < MOST_JUMP_DISTANCE; i++)
		if (v8_stores_map(offset + i))
			return offset + i + 1;
	return 0;
}
