/* CPython's frames. They are a list of their own, which hangs from the thread's state. */
#include "user/model/kernel/python.h"
#include "bpf/probes/runtimes/walk.h"

#define SEARCH_ROUNDS 32
#define MOST_NAME_LENGTH 1024
#define FRAME_BYTES 112
#define CODE_BYTES 144
#define OBJECT_TYPE 8
#define CODE_TYPE_NAME 0x65646f63 /* "code" */

/* A string's state. */
#define TEXT_WIDTH(state) ((state) >> 2 & 7)
#define TEXT_COMPACT 0x20
#define TEXT_ASCII 0x40

struct python_walk {
	__u64 interpreter; /* this and the next only while the thread is sought */
	__u64 candidate;
	__u64 thread;
	__u64 cframe;
	__u64 frame;
	__u64 code_type;
	__u64 name, file, lines, first_line; /* of the code object at hand */
};

#define STATE(walk) ((struct python_walk *)(walk)->state)
#define LAYOUT(walk) ((const struct python_layout *)(walk)->layout.words)

static __always_inline bool has_cframes(const struct python_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

/* Takes that thread state's innermost frame, if it is the running thread's and has one. */
__noinline int python_try_thread(__u64 thread)
{
	struct walk *walk = current_walk();

	/* A pthread_t is the thread pointer, or on arm64 lies just below it. */
	if (!walk || walk->thread_pointer - user_word(thread + LAYOUT(walk)->thread_id) >= SMALL_PAGE_BYTES)
		return false;

	struct python_walk *state = STATE(walk);

	state->cframe = state->frame = user_word(thread + LAYOUT(walk)->thread_frame);
	if (has_cframes(LAYOUT(walk)))
		state->frame = user_word(state->cframe + LAYOUT(walk)->cframe_frame);
	state->thread = state->frame ? thread : 0;
	return state->frame != 0;
}

/* The lists need nothing of the C library, as a thread-local variable would. Returns whether to go on. */
__noinline int python_search_once(void)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;

	struct python_walk *state = STATE(walk);

	if (state->candidate) {
		if (python_try_thread(state->candidate))
			return false;
		state->candidate = user_word(state->candidate + LAYOUT(walk)->thread_next);
		return true;
	}
	if (!state->interpreter)
		return false;
	state->candidate = user_word(state->interpreter + LAYOUT(walk)->interpreter_threads);
	state->interpreter = user_word(state->interpreter + LAYOUT(walk)->interpreter_next);
	return true;
}

__noinline int python_search_round(void)
{
	for (int i = 0; i < SEARCH_ROUNDS; i++)
		if (!python_search_once())
			return false;
	return true;
}

__noinline int python_begin(void)
{
	struct walk *walk = current_walk();

	if (!walk || !walk->thread_pointer)
		return false;
	walk->record.loop_start = walk->base + LAYOUT(walk)->loop_address;
	walk->record.loop_end = walk->record.loop_start + LAYOUT(walk)->loop_size;
	if (python_try_thread(recall(walk->thread_pointer)))
		return true;
	STATE(walk)->interpreter =
		user_word(walk->base + LAYOUT(walk)->runtime_address + LAYOUT(walk)->runtime_interpreters);
	for (int i = 0; i < SEARCH_ROUNDS; i++)
		if (!python_search_round())
			break;
	if (!STATE(walk)->thread)
		return false;
	remember(walk->thread_pointer, STATE(walk)->thread);
	return true;
}

__noinline int python_send_text(__u64 key, __u32 part, __u64 text)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	const struct python_layout *layout = LAYOUT(walk);
	__u64 length = user_word(text + layout->text_length), state = user_byte(text + layout->text_state);

	walk->part_failed |= !state;
	if (state & TEXT_COMPACT && length <= MOST_NAME_LENGTH)
		send_part(key, part, text + (state & TEXT_ASCII ? layout->text_ascii : layout->text_other),
			  length * TEXT_WIDTH(state), TEXT_WIDTH(state));
	return 0;
}

/* Returns the routine's key, or 0 if that is no code object. */
__noinline __u64 python_read_code(__u64 code)
{
	struct walk *walk = current_walk();

	if (!walk || !read_block(walk, code, CODE_BYTES))
		return 0;

	const struct python_layout *layout = LAYOUT(walk);
	struct python_walk *state = STATE(walk);
	__u64 type = block_word(walk, OBJECT_TYPE);

	/* By its name, since a program that embeds Python can have moved the type into its own data. */
	if (type != state->code_type && user_int(user_word(type + layout->type_name)) != CODE_TYPE_NAME)
		return 0;
	state->code_type = type;
	state->name = block_word(walk, layout->code_name);
	state->file = block_word(walk, layout->code_file);
	state->lines = block_word(walk, layout->code_lines);
	state->first_line = block_int(walk, layout->code_first_line);

	/* Code that is made and freed in a loop comes back at the same addresses. */
	__u64 key = mix(mix(mix(mix(code, state->name), state->file), state->lines), state->first_line);

	return mix(mix(key, user_word(state->name + layout->text_ascii) & 0xffffffff),
		   user_word(state->lines + layout->bytes_size)) |
	       1;
}

/* Reads the frame at hand into `walk->frame`, and returns its code object; 0 if it stands for native code. */
static __always_inline __u64 read_frame(struct walk *walk)
{
	const struct python_layout *layout = LAYOUT(walk);
	struct python_walk *state = STATE(walk);
	/* From 3.14 the low bits say how the reference is counted. */
	__u64 code = block_word(walk, layout->frame_code) & ~7ULL;
	__u64 entry = block_byte(walk, layout->frame_entry);

	if (layout->minor <= 10) {
		walk->frame.position = (__s64)(__s32)block_int(walk, layout->frame_position)
				       << (layout->minor - 9 & 1);
		walk->frame.traits = WALKED_ENTRY;
		return code;
	}
	walk->frame.position = block_word(walk, layout->frame_position) - code - layout->code_instructions;
	if (layout->minor == 11 && entry) {
		walk->frame.sp = state->cframe;
		walk->frame.traits = WALKED_ENTRY;
		state->cframe = user_word(state->cframe + layout->cframe_previous);
	} else if (layout->minor > 11 && entry >= layout->entry_owner) {
		/* It lies on the native stack, in the frame of the interpreter's loop. */
		walk->frame = (struct walked_frame){.sp = state->frame, .traits = WALKED_ENTRY};
		return 0;
	}
	return code;
}

__noinline int python_step(void)
{
	struct walk *walk = current_walk();

	if (!walk || !STATE(walk)->frame)
		return false;

	const struct python_layout *layout = LAYOUT(walk);
	struct python_walk *state = STATE(walk);

	/* A small frame can end just before a page that is not there. */
	if (!read_block(walk, state->frame, FRAME_BYTES) &&
	    (layout->minor <= 10 || !read_block(walk, state->frame, 80))) {
		walk->record.cut_short = true;
		return false;
	}

	__u64 code = read_frame(walk);

	state->frame = block_word(walk, layout->frame_previous);
	if (!code)
		return add_frame(walk);

	__u64 key = python_read_code(code);

	if (!key) {
		walk->record.cut_short = true;
		return false;
	}
	/* The interpreter's own stubs have no first line. */
	walk->frame.routine = state->first_line ? key : 0;
	if (state->first_line && routine_is_new(key)) {
		python_send_text(key, PYTHON_NAME, state->name);
		python_send_text(key, PYTHON_FILE, state->file);
		/* An empty table would give the function's first line, and so would one that could not be
		 * read. */
		walk->part_failed |= !user_word(state->lines + OBJECT_TYPE);
		if (!walk->part_failed && !(state->first_line >> PYTHON_MINOR_SHIFT))
			send_part(key, PYTHON_LINES, state->lines + layout->bytes_data,
				  user_word(state->lines + layout->bytes_size),
				  layout->minor << PYTHON_MINOR_SHIFT | state->first_line);
		routine_sent(key);
	}
	return add_frame(walk);
}
