/* Finds the running thread among the JVM's, by its stack. That needs nothing of the C library. */
#include "bpf/probes/runtimes/jvm/jvm.h"

#define SEARCH_ROUNDS 64

/* A collector's thread is in no list. Noting that holds for about a second, as a native one may join later.
 */
#define ABSENT (1ULL << 63)
#define ABSENCE_SHIFT 30

/* `cursor` is an index, from 1, and `limit` how many are still to be tried. Returns whether to go on. */
__noinline int jvm_try_thread(__u64 threads, __u64 count)
{
	struct walk *walk = current_walk();

	if (!walk || !STATE(walk)->limit)
		return false;

	struct jvm_walk *state = STATE(walk);
	__u64 thread = user_word(threads + (state->cursor - 1) * WORD);
	__u64 end = user_word(thread + LAYOUT(walk)->thread_stack_base);

	if (end - walk->sp <= user_word(thread + LAYOUT(walk)->thread_stack_size)) {
		state->stack_end = end;
		return false;
	}
	/* A thread moves down the list as older ones end. */
	state->cursor = state->cursor - 1 ?: count;
	state->limit--;
	return true;
}

__noinline int jvm_try_threads(__u64 threads, __u64 count)
{
	for (int i = 0; i < SEARCH_ROUNDS; i++)
		if (!jvm_try_thread(threads, count))
			return false;
	return true;
}

__noinline __u64 jvm_find_thread(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct jvm_walk *state = STATE(walk);
	__u64 list = user_word(walk->base + LAYOUT(walk)->at.thread_list);
	__u64 count = user_int(list + LAYOUT(walk)->list_length);
	__u64 threads = user_word(list + LAYOUT(walk)->list_threads);
	__u64 absent = mix(mix(list, count), walk->record.header.time_ns >> ABSENCE_SHIFT) | ABSENT;
	__u64 known = recall(walk->record.header.host_tid);

	if (known == absent)
		return 0;
	state->limit = count;
	state->cursor = known - 1 < count ? known : count;
	for (int i = 0; i < SEARCH_ROUNDS; i++)
		if (!jvm_try_threads(threads, count))
			break;
	remember(walk->record.header.host_tid, state->stack_end ? state->cursor : absent);
	return state->stack_end ? user_word(threads + (state->cursor - 1) * WORD) : 0;
}
