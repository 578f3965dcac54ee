/* A Java method: whether it is one, and the parts that its name and lines need. */
#include "bpf/probes/runtimes/jvm/jvm.h"

#define BODY_BYTES 48
#define POOL_BYTES 64
#define HAS_LINES 1
#define SYNTHETIC 0x1000
#define MOST_NAME_BYTES 1024

/* Nothing says where the table of lines ends. Other tables follow it, to the end of the method. */
#define MOST_LINE_BYTES (64 * 1024)

static __always_inline __u64 constant(const struct jvm_layout *layout, __u64 pool, __u64 index)
{
	return index ? user_word(pool + layout->size_of_pool + index * WORD) : 0;
}

__noinline int jvm_read_method(__u64 method)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);
	__u64 body = user_word(method + layout->method_body);

	if (!read_block(walk, body, BODY_BYTES))
		return false;

	__u64 pool = block_word(walk, layout->body_pool);

	state->bytecodes = body + layout->size_of_body;
	state->bytecodes_size = block_short(walk, layout->body_code_size);
	state->body_end = body + (__u64)block_int(walk, layout->body_words) * WORD;
	state->has_lines = block_byte(walk, layout->body_flags) & HAS_LINES;
	state->names[JVM_METHOD] = constant(layout, pool, block_short(walk, layout->body_name));
	/* A pool of constants and its cache point at each other, which stray words do not. */
	if (!read_block(walk, pool, POOL_BYTES) ||
	    user_word(block_word(walk, layout->pool_cache) + layout->cache_pool) != pool)
		return false;

	__u64 class = block_word(walk, layout->pool_class);

	state->names[JVM_CLASS] = user_word(class + layout->class_name);
	state->names[JVM_FILE] = constant(layout, pool, block_short(walk, layout->pool_file));
	/* The glue that is made for a lambda is left out, as in Java's own traces. */
	if (!state->names[JVM_FILE] && user_short(class + layout->class_flags) & SYNTHETIC)
		return true;

	/* An unloaded class leaves its addresses to the next. Just before its length, a symbol has a random
	 * hash. */
	__u64 hash = user_int(state->names[JVM_CLASS] + layout->symbol_length - sizeof(__u16));

	walk->frame.routine =
		mix(mix(mix(mix(body, state->body_end), state->names[JVM_METHOD]), state->names[JVM_CLASS]),
		    hash) |
		1;
	return true;
}

__noinline int jvm_send_method(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);
	__u64 key = walk->frame.routine, lines = state->bytecodes + state->bytecodes_size;

	if (!routine_is_new(key))
		return 0;
	for (int part = 0; part < JVM_LINES; part++) {
		__u16 length = user_short(state->names[part] + layout->symbol_length);

		/* In the archive of shared classes, a name can be on a page that was never touched. */
		walk->part_failed |= state->names[part] && !length;
		if (length && length <= MOST_NAME_BYTES)
			send_part(key, part, state->names[part] + layout->symbol_text, length, 0);
	}
	if (state->has_lines && state->body_end - lines <= MOST_LINE_BYTES)
		send_part(key, JVM_LINES, lines, state->body_end - lines, layout->number_bias);
	return routine_sent(key);
}
