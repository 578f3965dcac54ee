/*
 * HotSpot's frames. Interpreted ones are chained by the frame pointer. A compiled one has none, but its blob
 * knows its size, and at each call which methods were inlined there. Whatever does not check out ends the
 * walk.
 */
#include "bpf/probes/runtimes/jvm/jvm.h"

/* Below the frame pointer of an interpreted frame, and of the stub by which native code calls Java. */
#define CALLERS_SP (1 * WORD)
#define METHOD (3 * WORD)
#define BYTECODE (8 * WORD)
#define FIXED_PART (9 * WORD)
#define CALL_WRAPPER (6 * WORD)

/* mov [rsp - N], eax. A method begins with it, to find an overflow before it has a frame. */
#define STACK_PROBE 0x0080000000248489
#define STACK_PROBE_MASK 0x0080000000ffffff

#define STUB_ROUTINES 0x62757453 /* "Stub" */
#define MOST_STUB_BYTES 512

static __always_inline bool is_interpreted(const struct jvm_walk *state)
{
	return state->pc - state->interpreter < state->interpreter_size;
}

/* `end` is just above the frame's return address. */
__noinline int jvm_return(__u64 end)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct jvm_walk *state = STATE(walk);
	bool is_above = end > state->sp && end <= state->stack_end;

	state->pc = is_above ? user_word(end - WORD) : 0;
	/* With nothing pushed, the frame pointer is still the caller's. */
	if (end - state->sp > WORD)
		state->fp = user_word(end - 2 * WORD);
	state->sp = end;
	state->is_interrupted = false;
	return is_above;
}

/* An anchor has the last Java frame of a thread that has left Java code. Returns whether it has. */
__noinline int jvm_follow_anchor(__u64 anchor)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);
	__u64 sp = user_word(anchor + layout->anchor_sp);

	if (sp <= state->sp || sp >= state->stack_end)
		return false;
	state->sp = sp;
	state->pc = user_word(anchor + layout->anchor_pc) ?: user_word(sp - WORD);
	state->fp = user_word(anchor + layout->anchor_fp);
	return true;
}

/* For a thread that was stopped in compiled code, at any instruction. Returns whether it can be walked. */
__noinline int jvm_begin_in_blob(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	const struct jvm_layout *layout = LAYOUT(walk);
	struct jvm_walk *state = STATE(walk);

	if (state->is_method)
		return (user_word(state->pc) & STACK_PROBE_MASK) == STACK_PROBE ||
		       state->pc - state->sections[JVM_CODE] >=
			       user_short(state->blob + layout->blob_frame_complete);
	/* Those that copy and fill arrays keep a frame pointer. Their callers do not describe the call. */
	if (user_int(user_word(state->blob + layout->blob_name)) != STUB_ROUTINES ||
	    state->fp - state->sp > MOST_STUB_BYTES || !jvm_return(state->fp + 2 * WORD))
		return false;
	state->is_interrupted = !is_interpreted(state);
	return true;
}

__noinline int jvm_begin(void)
{
	struct walk *walk = current_walk();
	__u64 thread = JVM_IS_WALKED ? jvm_find_thread() : 0;

	if (!walk || !thread)
		return false;

	struct jvm_walk *state = STATE(walk);

	jvm_find_code();
	state->sp = walk->sp;
	if (jvm_follow_anchor(thread + LAYOUT(walk)->thread_anchor))
		return true;
	state->pc = walk->ip;
	state->fp = jvm_register(walk->regs, bp);
	state->is_interrupted = true;
	return is_interpreted(state) || (jvm_find_blob(state->pc) && jvm_begin_in_blob());
}

/* Like the next, it fills in the frame and moves on to its caller. False if it is no frame. */
__noinline int jvm_read_interpreted(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct jvm_walk *state = STATE(walk);
	__u64 fp = state->fp;

	if (fp < state->sp + FIXED_PART || !jvm_read_method(user_word(fp - METHOD)))
		return false;

	/* The frame has it only as of the last call. */
	__u64 position = jvm_register(walk->regs, r13) - state->bytecodes;

	if (!state->is_interrupted || position >= state->bytecodes_size)
		position = user_word(fp - BYTECODE) - state->bytecodes;
	/* A native method has no bytecodes. */
	if (state->bytecodes_size && position >= state->bytecodes_size)
		return false;
	walk->frame.position = state->bytecodes_size ? position : JVM_NO_POSITION;
	walk->frame.ip = state->pc;
	walk->frame.sp = fp;
	jvm_return(fp + 2 * WORD);
	/* A compiled caller's frame was stretched for the arguments. */
	state->sp = user_word(fp - CALLERS_SP);
	return true;
}

/* One of the methods that share a compiled frame. With no scope, it is the one that was compiled. */
__noinline int jvm_read_compiled(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct jvm_walk *state = STATE(walk);
	bool has_no_frame = state->is_interrupted && (user_word(state->pc) & STACK_PROBE_MASK) == STACK_PROBE;

	walk->frame.position = has_no_frame ? 0 : JVM_NO_POSITION;
	if (!jvm_read_method(state->scope ? jvm_read_scope()
					  : user_word(state->blob + LAYOUT(walk)->nmethod_method)))
		return false;
	if (state->scope) {
		walk->frame.traits = WALKED_INLINED;
		return true;
	}
	walk->frame.ip = state->pc;
	walk->frame.sp = state->sp;
	jvm_return(state->sp + (has_no_frame ? WORD : state->frame_size));
	return true;
}

/* Finds the innermost scope of a compiled frame. False if no call returns to where it is. */
static __always_inline bool find_scope(struct walk *walk)
{
	struct jvm_walk *state = STATE(walk);
	__u64 pc = state->pc;

	/* A frame whose code has been given up returns to a stub, and keeps where it was. */
	if (pc >= state->sections[JVM_STUBS])
		pc = user_word(state->sp + user_int(state->blob + LAYOUT(walk)->nmethod_original_pc));
	if (state->is_interrupted) {
		state->scope = jvm_allocation_scope(jvm_find_store(pc), pc);
		return true;
	}
	jvm_find_place(pc);
	state->scope = state->found_scope;
	/* The wrapper of a native method describes nothing. */
	return state->found_pc == pc || state->sections[JVM_PCS] == state->sections[JVM_PCS_END];
}

static __always_inline bool give_up(struct walk *walk)
{
	walk->record.cut_short = true;
	return false;
}

__noinline int jvm_step(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct jvm_walk *state = STATE(walk);

	if (state->pc == state->call_stub_return)
		return jvm_follow_anchor(user_word(state->fp - CALL_WRAPPER) + LAYOUT(walk)->wrapper_anchor);
	if (!is_interpreted(state) && !state->scope) {
		if (!jvm_find_blob(state->pc))
			return give_up(walk);
		if (!state->is_method)
			return jvm_return(state->sp + state->frame_size) || give_up(walk);
		if (!find_scope(walk))
			return give_up(walk);
	}
	if (!(is_interpreted(state) ? jvm_read_interpreted() : jvm_read_compiled()))
		return give_up(walk);
	if (!walk->frame.routine) {
		walk->frame = (struct walked_frame){};
		return true;
	}
	jvm_send_method();
	return add_frame(walk);
}
