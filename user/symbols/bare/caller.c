#include "user/symbols/bare/caller.h"

#define SCANNED_WORDS 1024
#define MOST_FRAME_BYTES (64 * KIB)
#define MOST_FUNCTION_BYTES (64 * KIB)
#define MOST_ARGUMENT_BYTES 128 /* pushed for one call */
#define START_CODE_BYTES 24
#define SAVED_REGISTERS_AT 40 /* in a ucontext_t */

/* How well a word on the stack does as the frame's return address. */
enum fit {
	FIT_NONE,
	FIT_POSSIBLE,
	FIT_CERTAIN,
};

struct candidate {
	enum fit fit;
	uint64_t slot;
	uint64_t rbp_slot; /* where the frame keeps its caller's rbp, or 0 */
};

static bool is_near(uint64_t a, uint64_t b)
{
	return larger(a, b) - smaller(a, b) < MOST_FUNCTION_BYTES;
}

/* Would a call of `entry` that left its return address at `slot` come to this frame, at this very depth? */
static struct candidate try_entry(const struct cursor *cursor, struct code *code, uint64_t entry,
				  uint64_t slot)
{
	struct paths paths = {.code = code,
			      .cursor = cursor,
			      .start = {.pc = entry, .registers[X86_RSP] = slot},
			      .goal = cursor->pc};
	struct candidate candidate = {.slot = slot};
	struct path path;

	for (enum path_end end; (end = paths_next(&paths, &path)) != PATH_NONE_LEFT;) {
		uint64_t sp = path.registers[X86_RSP];
		bool as_deep = sp == cursor->registers[X86_RSP];

		if (end == PATH_ARRIVES && as_deep)
			return (struct candidate){FIT_CERTAIN, slot, path.rbp_slot};

		bool is_last_call = (end == PATH_JUMPS_OUT || end == PATH_JUMPS_COMPUTED) && sp == slot;
		bool is_own_switch = end == PATH_JUMPS_COMPUTED && is_near(path.pc, cursor->pc) &&
				     (!sp || sp - cursor->registers[X86_RSP] <= MOST_ARGUMENT_BYTES);

		if (is_last_call || is_own_switch || (end == PATH_ARRIVES && !sp))
			candidate.fit = FIT_POSSIBLE;
	}
	if (paths.incomplete)
		candidate.fit = FIT_POSSIBLE;
	return candidate;
}

/* The stack is full of return addresses that earlier calls left, so it matters what the call was to. */
static struct candidate try_slot(const struct cursor *cursor, struct code *code, uint64_t slot)
{
	uint64_t word, target;

	if (!cursor_read(cursor, slot, &word) || !code_has_call_before(code, word, &target))
		return (struct candidate){.fit = FIT_NONE};
	return target ? try_entry(cursor, code, target, slot) : (struct candidate){FIT_POSSIBLE, slot, 0};
}

/* rbp, if it leads to what looks like a frame, or to just beyond the copy. Otherwise 0. */
static uint64_t frame_pointer(const struct cursor *cursor, struct code *code)
{
	uint64_t rbp = cursor->registers[X86_RBP], next, caller, target;

	if (rbp % 8 || rbp < cursor->registers[X86_RSP])
		return 0;
	if (!cursor_read(cursor, rbp, &next) || !cursor_read(cursor, rbp + 8, &caller))
		return rbp - cursor->copy->sp < cursor->copy->size + MOST_FRAME_BYTES ? rbp : 0;
	if (code->read(code->context, caller, &(uint8_t){0}, 1))
		return code_has_call_before(code, caller, &target) || is_signal_return(code, caller) ? rbp
												     : 0;
	/* A JIT's code cannot be checked. But argv, which is often in rbp, has two pointers into one short
	 * text. */
	return caller >= LOWEST_CODE && caller - next >= SMALL_PAGE_BYTES && next % 8 == 0 && next > rbp &&
			       next - rbp < MOST_FRAME_BYTES
		       ? rbp
		       : 0;
}

static enum step step_by_frame_pointer(struct cursor *cursor, uint64_t rbp)
{
	return cursor_read(cursor, rbp, &cursor->registers[X86_RBP]) ? cursor_return(cursor, rbp + 8)
								     : STEP_PAST_COPY;
}

static enum step follow(struct cursor *cursor, struct code *code, uint64_t rbp)
{
	uint64_t sp = cursor->registers[X86_RSP], word;
	struct paths paths = {.code = code,
			      .cursor = cursor,
			      .start = {.pc = cursor->pc, .call_sp = cursor->exact ? 0 : sp},
			      .frame_pointer = rbp};
	enum step failure = STEP_FAILED;
	struct path path;

	memcpy(paths.start.registers, cursor->registers, sizeof(paths.start.registers));
	for (enum path_end end; (end = paths_next(&paths, &path)) != PATH_NONE_LEFT;) {
		uint64_t slot = path.registers[X86_RSP];

		if (end == PATH_DROPS_FRAME)
			return step_by_frame_pointer(cursor, rbp);
		/* A function that calls has a frame. Without one, this is the code after a call with no
		 * return. */
		if (slot < sp || slot <= path.call_sp || (end == PATH_JUMPS_COMPUTED && slot == sp))
			continue;
		if (!cursor_read(cursor, slot, &word)) {
			failure = slot - sp < MOST_FRAME_BYTES ? STEP_PAST_COPY : failure;
		} else if (is_signal_return(code, word) || try_slot(cursor, code, slot).fit) {
			memcpy(cursor->registers, path.registers, sizeof(path.registers));
			return cursor_return(cursor, slot);
		}
	}
	return failure;
}

bool bare_follow(struct cursor *cursor, struct code *code)
{
	struct cursor moved = *cursor;

	if (follow(&moved, code, 0) != STEP_TAKEN)
		return false;
	*cursor = moved;
	return true;
}

/* The first that is certain, else the first that is possible. */
static struct candidate scan(const struct cursor *cursor, struct code *code, uint64_t end)
{
	struct candidate best = {.fit = FIT_NONE};
	uint64_t entry = 0;

	for (uint64_t slot = cursor->registers[X86_RSP]; slot < end; slot += 8) {
		struct candidate candidate = try_slot(cursor, code, slot);

		if (candidate.fit == FIT_POSSIBLE && !best.fit) {
			best = candidate;
			entry = code->function_start(code->context, cursor_inside(cursor));
		}
		/* A call through a pointer does not say where it went, but the frame's own symbol does. */
		if (candidate.fit == FIT_POSSIBLE && entry)
			candidate = try_entry(cursor, code, entry, slot);
		if (candidate.fit == FIT_CERTAIN)
			return candidate;
	}
	return best;
}

/* The ABI has the code that starts a process or a thread clear rbp, just before its one call. */
static bool is_start_code(struct code *code, uint64_t return_address)
{
	static const uint8_t clear_rbp[] = {0x31, 0xed}, align_stack[] = {0x48, 0x83, 0xe4, 0xf0},
			     pop_argument[] = {0x31, 0xed, 0x5f};
	uint8_t bytes[START_CODE_BYTES];
	size_t size = code->read(code->context, return_address - sizeof(bytes), bytes, sizeof(bytes));

	return memmem(bytes, size, pop_argument, sizeof(pop_argument)) ||
	       (memmem(bytes, size, clear_rbp, sizeof(clear_rbp)) &&
		memmem(bytes, size, align_stack, sizeof(align_stack)));
}

static enum step step_by_guess(struct cursor *cursor, struct code *code, const struct candidate *guess)
{
	if (guess->rbp_slot)
		(void)cursor_read(cursor, guess->rbp_slot, &cursor->registers[X86_RBP]);
	cursor->guessed = true;
	(void)cursor_return(cursor, guess->slot);
	/* Every stack would end in that guess, which tells nothing. */
	return is_start_code(code, cursor->pc) ? STEP_OUTERMOST : STEP_TAKEN;
}

enum step bare_step(struct cursor *cursor, struct code *code)
{
	if (!cursor->exact && is_start_code(code, cursor->pc))
		return STEP_OUTERMOST;

	uint64_t rbp = frame_pointer(cursor, code), sp = cursor->registers[X86_RSP];
	enum step step = follow(cursor, code, rbp);

	if (step != STEP_FAILED)
		return step;

	/* rbp may still be that of a caller, and to follow it would then leave the caller out. */
	struct candidate guess = scan(cursor, code, smaller(sp + 8ULL * SCANNED_WORDS, rbp ?: UINT64_MAX));

	if (rbp && guess.fit != FIT_CERTAIN)
		return step_by_frame_pointer(cursor, rbp);
	/* With no instructions left to decode, every word would seem possible. */
	if (guess.fit == FIT_CERTAIN || (guess.fit && code->decoded < INSTRUCTIONS_PER_STACK))
		return step_by_guess(cursor, code, &guess);
	return STEP_FAILED;
}

bool is_signal_return(struct code *code, uint64_t address)
{
	static const uint8_t rt_sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
	uint8_t bytes[sizeof(rt_sigreturn)];

	return code->read(code->context, address, bytes, sizeof(bytes)) == sizeof(bytes) &&
	       memcmp(bytes, rt_sigreturn, sizeof(bytes)) == 0;
}

enum step step_out_of_signal(struct cursor *cursor)
{
	static const uint8_t saved_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
	uint64_t saved = cursor->registers[X86_RSP] + SAVED_REGISTERS_AT;

	for (size_t i = 0; i < sizeof(saved_order); i++)
		if (!cursor_read(cursor, saved + 8 * i, &cursor->registers[saved_order[i]]))
			return STEP_PAST_COPY;
	cursor->exact = true;
	return cursor_read(cursor, saved + 8 * sizeof(saved_order), &cursor->pc) ? STEP_TAKEN
										 : STEP_PAST_COPY;
}
