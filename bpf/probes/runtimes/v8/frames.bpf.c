/*
 * V8's frames. They lie on the native stack, chained by their frame pointers.
 *
 * The collector moves every object that a frame refers to, so keys are made of V8's own serial numbers. A
 * frame's line is worked out here: its tables and its script are far larger than the answer.
 */
#include "bpf/probes/runtimes/v8/positions.h"

#define STACK_BEYOND_LIMIT (128 << 10) /* the runtime's own code may go deeper than JavaScript */

#define ENTRY_FRAME_EXIT_FP (-64) /* where the frame that enters JavaScript saves the isolate's */
#define FRAME_BLOCK_BYTES (2 * V8_WORD - ENTRY_FRAME_EXIT_FP)
#define frame_slot(walk, offset) block_word(walk, (offset)-ENTRY_FRAME_EXIT_FP)

#define SHARED_NUMBER_AFTER_FLAGS 4 /* its place among the functions of its script */
#define SHARED_BYTES 64
#define SCRIPT_ID (V8_SCRIPT_LINE_ENDS + V8_WORD)
#define SCRIPT_BYTES (SCRIPT_ID + V8_WORD)
#define DEBUG_INFO_SCRIPT 24
#define INLINING_BYTES 16
#define MOST_LISTED_LOCALS 74 /* the names of more are in a table of their own */

#ifdef __TARGET_ARCH_arm64
/* The loader knows no build of V8 for arm64. */
static __always_inline void take_registers(struct walk *walk)
{
}
#else
static __always_inline void take_registers(struct walk *walk)
{
	struct pt_regs *regs = (void *)walk->regs;

	STATE(walk)->fp = BPF_CORE_READ(regs, bp);
	STATE(walk)->live_bytecode = BPF_CORE_READ(regs, r12);
	STATE(walk)->live_offset = BPF_CORE_READ(regs, r9);
}
#endif

static __always_inline bool is_isolate(struct walk *walk, __u64 address)
{
	return address && word_at(walk, address + V8_ISOLATE_SELF) == address;
}

/* 0 if the thread has none. */
__noinline __u64 v8_current_isolate(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	const struct v8_layout *layout = LAYOUT(walk);
	__u64 slot = walk->base + layout->tls, isolate;

	if (layout->tls_model != V8_TLS_DYNAMIC) {
		isolate = word_at(walk, walk->thread_pointer + (layout->tls_model == V8_TLS_FIXED
									? layout->tls
									: word_at(walk, slot)));
		return is_isolate(walk, isolate) ? isolate : 0;
	}

	__u64 modules = word_at(walk, walk->thread_pointer + V8_WORD);
	__u64 module = word_at(walk, slot), offset = word_at(walk, slot + V8_WORD);

	/* An entry has two words with glibc, and one with musl. */
	isolate = word_at(walk, word_at(walk, modules + module * 2 * V8_WORD) + offset);
	if (is_isolate(walk, isolate))
		return isolate;
	isolate = word_at(walk, word_at(walk, modules + module * V8_WORD) + offset);
	return is_isolate(walk, isolate) ? isolate : 0;
}

__noinline int v8_begin(void)
{
	struct walk *walk = current_walk();
	__u64 isolate = v8_current_isolate();

	if (!walk || !isolate)
		return false;

	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);

	/* The collector's and the compiler's threads can have the isolate too, but not its stack. */
	state->stack_end = word_at(walk, isolate + layout->isolate_entry_sp);
	if (walk->sp >= state->stack_end ||
	    walk->sp + STACK_BEYOND_LIMIT < word_at(walk, isolate + V8_ISOLATE_STACK_LIMIT))
		return false;
	state->thread = mix(isolate, bpf_get_current_pid_tgid());
	state->builtins = word_at(walk, isolate + layout->isolate_builtins);
	state->fp = word_at(walk, isolate + layout->isolate_exit_fp);
	if (state->fp > walk->sp) {
		state->exit_fp = state->fp;
		return true;
	}
	state->fp = word_at(walk, isolate + layout->isolate_call_fp);
	state->pc = word_at(walk, isolate + layout->isolate_call_pc);
	if (state->fp > walk->sp)
		return true;
	take_registers(walk);
	state->may_be_native = true;
	/* A builtin that leaves rbp as its caller had it has seldom pushed anything. */
	state->pc_is_exact = !is_precompiled(walk, walk->ip);
	state->pc = state->pc_is_exact ? walk->ip : word_at(walk, walk->sp);
	return true;
}

/* Under the inspector, V8 11 puts another object in between. */
__noinline int v8_open_script(__u64 script)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);

	if (!open_object(walk, script, SCRIPT_BYTES, layout->script_type, &state->script_map)) {
		if (type_of(walk, script) != layout->debug_info_type)
			return false;
		script = field_of(walk, script, DEBUG_INFO_SCRIPT);
		if (!open_object(walk, script, SCRIPT_BYTES, layout->script_type, &state->script_map))
			return false;
	}
	state->script = script;
	state->script_id = mix(state->thread, block_word(walk, SCRIPT_ID));
	state->script_length =
		int_at(walk, block_word(walk, V8_SCRIPT_SOURCE) - V8_OBJECT_TAG + V8_STRING_LENGTH);
	return true;
}

/* Makes that the function at hand. False if it has no script, as a builtin has none. */
__noinline int v8_open_function(__u64 shared)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct v8_layout *layout = LAYOUT(walk);
	struct v8_walk *state = STATE(walk);

	if (shared && shared == state->function)
		return true;
	if (!open_object(walk, shared, SHARED_BYTES, layout->shared_type, &state->shared_map))
		return false;

	__u64 script = block_word(walk, layout->shared_script);
	__u64 number = block_int(walk, layout->shared_flags + SHARED_NUMBER_AFTER_FLAGS);

	if ((!script || script != state->script) && !v8_open_script(script))
		return false;
	/* The source is colder than anything else that a frame needs, once its lines are known. */
	if (!state->script_length)
		state->script_length = recall(state->script_id);
	/* One isolate can follow another at its address, and count from the start again. */
	state->script_key = mix(state->script_id, state->script_length);
	state->function = shared;
	state->function_key = mix(~state->script_key, number);
	return true;
}

static __always_inline bool cut_short(struct walk *walk)
{
	walk->record.cut_short = true;
	return false;
}

/* Moves on by one frame, and opens it if it is a script's function's. Returns whether there was one. */
__noinline int v8_read_frame(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);
	__u64 fp = state->fp;

	if (fp < walk->sp || fp > state->stack_end || fp % V8_WORD) {
		walk->record.cut_short = fp != 0;
		return false;
	}
	/* The frame that overflows the stack has nothing below it, and reads as zeroes. */
	if (!read_block(walk, fp + ENTRY_FRAME_EXIT_FP, FRAME_BLOCK_BYTES)) {
		frame_slot(walk, 0) = word_at(walk, fp);
		frame_slot(walk, V8_WORD) = word_at(walk, fp + V8_WORD);
	}

	__u64 marker = frame_slot(walk, V8_FRAME_MARKER), function = frame_slot(walk, V8_FRAME_FUNCTION);

	state->callee_fp = state->read_fp;
	state->read_fp = is_object(marker) ? 0 : fp;
	state->frame_pc = state->pc;
	state->frame_is_exact = state->pc_is_exact;
	state->pc_is_exact = false;
	state->pc = frame_slot(walk, V8_WORD);
	state->fp = frame_slot(walk, 0);
	/* The native code that entered JavaScript need keep no frame pointers. */
	if (marker == V8_ENTRY_FRAME << 1 || marker == V8_CONSTRUCT_ENTRY_FRAME << 1) {
		state->fp = frame_slot(walk, ENTRY_FRAME_EXIT_FP);
		state->pc = 0;
	}
	if (state->fp && state->fp <= fp)
		state->fp = -1;
	/* What lies below the stack pointer is left from an earlier call. */
	if (!is_object(marker) || !is_object(function) || fp + V8_FRAME_FUNCTION < walk->sp)
		return true;
	state->bytecode = fp + V8_FRAME_OFFSET < walk->sp ? 0 : frame_slot(walk, V8_FRAME_BYTECODE);
	state->bytecode_offset = frame_slot(walk, V8_FRAME_OFFSET);
	state->misread = false;
	state->shared = field_of(walk, function, LAYOUT(walk)->function_shared);
	if (v8_open_function(state->shared))
		state->frame_fp = fp;
	/* Were it left out, its caller would get the blame. A native frame can hold any words. */
	else if (state->misread && (!state->may_be_native || !is_precompiled(walk, state->frame_pc)))
		return cut_short(walk);
	return true;
}

/* Returns the function that the position is in, and moves the position out to where that was called. */
__noinline __u64 v8_leave_function(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	struct v8_walk *state = STATE(walk);
	__u64 inlining = POSITION_INLINING(state->position);

	if (!inlining || !state->code) {
		walk->frame = (struct walked_frame){.sp = state->frame_fp + V8_FRAME_FUNCTION,
						    .ip = state->frame_pc};
		state->frame_fp = 0;
		return state->shared;
	}

	__u64 entry = element_of(walk, state->data, LAYOUT(walk)->data_inlinings) - V8_OBJECT_TAG +
		      V8_ARRAY_DATA + (inlining - 1) * INLINING_BYTES;
	__s32 literal = int_at(walk, entry + V8_WORD);

	walk->frame = (struct walked_frame){.traits = WALKED_INLINED};
	state->position = word_at(walk, entry);
	return literal < 0 ? state->shared : literal_of(walk, literal);
}

/* Returns its argument if that is a string with something in it, and otherwise 0. */
__noinline __u64 v8_if_text(__u64 object)
{
	struct walk *walk = current_walk();

	if (!walk || type_of(walk, object) >= V8_STRING_TYPES)
		return 0;
	return int_at(walk, object - V8_OBJECT_TAG + V8_STRING_LENGTH) ? object : 0;
}

/* Of the function at hand; 0 if it has none. A compiled function's scope lists it after its variables. */
__noinline __u64 v8_function_name(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	__u64 scope = field_of(walk, STATE(walk)->function, LAYOUT(walk)->shared_name);

	if (type_of(walk, scope) != LAYOUT(walk)->scope_type)
		return v8_if_text(scope);

	__u64 locals = integer_of(walk, scope, (1 + V8_SCOPE_LOCAL_COUNT) * V8_WORD);
	__u64 index = LAYOUT(walk)->scope_first_local + locals + (locals > MOST_LISTED_LOCALS ? 1 : locals);
	__u64 own = (1 + index) * V8_WORD, inferred = own + 2 * V8_WORD;

	/* A script's or a module's scope is laid out otherwise. */
	if (type_of(walk, field_of(walk, scope, own)) >= V8_STRING_TYPES)
		return 0;
	return v8_if_text(field_of(walk, scope, own)) ?: v8_if_text(field_of(walk, scope, inferred));
}

__noinline int v8_step(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct v8_walk *state = STATE(walk);

	if (!state->frame_fp) {
		if (!v8_read_frame())
			return false;
		if (!state->frame_fp)
			return true;
		state->may_be_native = false;
		find_code(walk);
		find_position(walk);
	}

	bool is_own = state->own_position && !POSITION_INLINING(state->position);
	__u64 character = POSITION_CHARACTER(is_own ? state->own_position : state->position);

	state->misread = false;

	__u64 shared = v8_leave_function();

	if (state->misread || !v8_open_function(shared))
		return state->misread ? cut_short(walk) : true;
	walk->frame.routine = state->function_key;
	walk->frame.source = state->script_key;
	walk->frame.position = character ? v8_line_of(character - 1) : 0;
	state->misread = false;
	if (routine_is_new(state->function_key))
		v8_send_name(state->function_key, v8_function_name());
	state->misread = false;
	if (state->script_key != state->named_script && routine_is_new(state->script_key)) {
		v8_send_name(state->script_key, v8_if_text(field_of(walk, state->script, V8_SCRIPT_NAME)));
		remember(state->script_id, state->script_length);
	}
	state->named_script = state->script_key;
	return add_frame(walk);
}
