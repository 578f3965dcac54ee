/*
 * libdw does the unwinding, in a session made for the one stack. Only the binaries that the stack
 * points into are opened: of a large program's hundreds, a few.
 */
#include "user/symbols/unwind.h"

#include "user/base/machine.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/symbols/elf_file.h"

#define MAX_STACK_MODULES 96
#define REMEMBERED_STACKS 256
#define FAKE_PID 1
#define LOWEST_CODE (64 * KIB)

#define ARM64_LINK_REGISTER 30

/* Above it, arm64 signs a return address. */
#define POINTER_MASK (ON_ARM64 ? (1ULL << 48) - 1 : ~0ULL)

struct unwinding {
	const struct stack_copy *copy;
	const struct code_range *ranges[MAX_STACK_MODULES];
	size_t range_count;
	struct frame frames[STACK_MAX_DEPTH];
	size_t depth;
	bool read_past_copy;
	enum stack_end end;
};

/* A loop sends the same stack again and again, with only its data changed. */
static struct {
	uint64_t fingerprint;
	struct stack *stack;
} remembered[REMEMBERED_STACKS];

static bool read_word(const struct stack_copy *copy, uint64_t offset, uint64_t *word)
{
	size_t width = copy->bits / 8;

	if (offset >= copy->size || copy->size - offset < width)
		return false;
	*word = 0;
	memcpy(word, copy->bytes + offset, width);
	*word &= POINTER_MASK;
	return true;
}

/* Where a function that has only just been called would return to. */
static bool read_return_address(const struct stack_copy *copy, uint64_t *address)
{
	if (!ON_ARM64)
		return read_word(copy, 0, address);
	*address = copy->registers[ARM64_LINK_REGISTER % WIRE_REGISTERS] & POINTER_MASK;
	return true;
}

static uint64_t note_pointer(struct unwinding *unwinding, uint64_t fingerprint, uint64_t place, uint64_t word)
{
	const struct code_range *range = word ? code_map_find(unwinding->copy->code, word) : NULL;
	size_t i = 0;

	if (!range)
		return fingerprint;
	while (i < unwinding->range_count && unwinding->ranges[i] != range)
		i++;
	if (i == unwinding->range_count && i < MAX_STACK_MODULES)
		unwinding->ranges[unwinding->range_count++] = range;
	return hash_mix(hash_mix(hash_mix(fingerprint, place), word), (uintptr_t)range->binary);
}

/* Collects the code that the stack points into, and hashes those pointers with their places. */
static uint64_t survey(struct unwinding *unwinding)
{
	const struct stack_copy *copy = unwinding->copy;
	uint64_t fingerprint =
			 note_pointer(unwinding, hash_mix(copy->ip + copy->jumped, copy->sp), 0, copy->ip),
		 word;

	if (ON_ARM64 && read_return_address(copy, &word))
		fingerprint = note_pointer(unwinding, fingerprint, 1, word);
	for (uint64_t offset = 0; read_word(copy, offset, &word); offset += copy->bits / 8)
		fingerprint = note_pointer(unwinding, fingerprint, offset, word);
	return fingerprint;
}

/* `exact` is false for a return address, which is one past its call and may be in the next function. */
static bool add_frame(struct unwinding *unwinding, uint64_t address, bool exact)
{
	uint64_t inside = exact ? address : address - 1, bias;
	const struct code_range *range = code_map_find(unwinding->copy->code, inside);
	struct frame *frame = &unwinding->frames[unwinding->depth++];

	/* .NET runs its JIT code from a memfd. */
	if (range && starts_with(range->binary->path, "/memfd:") && !elf_file_of(range->binary))
		range = NULL;
	*frame = (struct frame){
		.address = address, .binary = range ? range->binary : NULL, .interrupted = exact};
	if (range) {
		const struct elf_file *file = elf_file_of(range->binary);

		/* Without its tables libdw would follow a frame pointer that may be no such thing. */
		if (!file || !elf_file_bias(file, range, &bias)) {
			unwinding->end = STACK_UNREADABLE_FILE;
			return false;
		}
		frame->offset = inside - bias;
		frame->has_offset = true;
	}
	if (unwinding->depth == STACK_MAX_DEPTH)
		unwinding->end = STACK_TOO_DEEP;
	return unwinding->depth < STACK_MAX_DEPTH;
}

static int on_frame(Dwfl_Frame *state, void *context)
{
	Dwarf_Addr address;
	bool exact;
	struct unwinding *unwinding = context;

	if (!dwfl_frame_pc(state, &address, &exact))
		return DWARF_CB_ABORT;
	if (address < LOWEST_CODE && !exact) {
		unwinding->end = STACK_NO_UNWIND_INFO;
		return DWARF_CB_ABORT;
	}
	return add_frame(unwinding, address, exact) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static pid_t next_thread(Dwfl *session, void *context, void **thread_context)
{
	if (*thread_context)
		return 0;
	*thread_context = context;
	return FAKE_PID;
}

/* Whether this is where a 32-bit signal handler returns to, in the vDSO. */
static bool is_sigreturn_stub(const struct stack_copy *copy, uint64_t address)
{
	static const char plain[] = "\x58\xb8\x77\0\0\0\xcd\x80", realtime[] = "\xb8\xad\0\0\0\xcd\x80";
	const struct code_range *range = copy->bits == 32 ? code_map_find(copy->code, address) : NULL;

	if (!range || !range->binary->image ||
	    address - range->start + sizeof(plain) > range->binary->image_size)
		return false;

	const char *code = (const char *)range->binary->image + (address - range->start);

	return memcmp(code, plain, sizeof(plain) - 1) == 0 ||
	       memcmp(code, realtime, sizeof(realtime) - 1) == 0;
}

static bool read_memory(Dwfl *session, Dwarf_Addr address, Dwarf_Word *result, void *context)
{
	struct unwinding *unwinding = context;

	if (!read_word(unwinding->copy, address - unwinding->copy->sp, result)) {
		unwinding->read_past_copy = true;
		return false;
	}
	/* libdw looks one byte before a return address, which newer kernels' tables do not cover. */
	*result += is_sigreturn_stub(unwinding->copy, *result);
	return true;
}

static bool set_arm64_registers(Dwfl_Thread *thread, void *context)
{
	const struct stack_copy *copy = ((struct unwinding *)context)->copy;
	uint64_t link = 0;

	(void)read_return_address(copy, &link);
	dwfl_thread_state_register_pc(thread, copy->jumped ? link - 1 : copy->ip);
	return dwfl_thread_state_registers(thread, 0, WIRE_REGISTERS, copy->registers) &&
	       dwfl_thread_state_registers(thread, ARM64_LINK_REGISTER, 1, &link);
}

static bool set_x86_registers(Dwfl_Thread *thread, void *context)
{
	const struct stack_copy *copy = ((struct unwinding *)context)->copy;
	unsigned sp = copy->bits == 32 ? 4 : 7, ip = copy->bits == 32 ? 8 : 16;
	uint64_t registers[WIRE_REGISTERS];

	memcpy(registers, copy->registers, sizeof(registers));
	/* Start from the call that jumped, as if it were still being made. */
	if (copy->jumped && read_word(copy, 0, &registers[ip])) {
		registers[ip]--;
		registers[sp] += copy->bits / 8;
	}
	return dwfl_thread_state_registers(thread, 0, ip + 1, registers);
}

/* libdw learns the architecture from an ELF file. A header alone will do. */
static Elf *architecture(unsigned bits)
{
	static Elf32_Ehdr narrow = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
		.e_machine = EM_386,
	};
	static Elf64_Ehdr wide = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_machine = ON_ARM64 ? EM_AARCH64 : EM_X86_64,
	};

	(void)elf_version(EV_CURRENT);
	return bits == 32 ? elf_memory((char *)&narrow, sizeof(narrow))
			  : elf_memory((char *)&wide, sizeof(wide));
}

static void run_libdw(struct unwinding *unwinding)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = ON_ARM64 ? set_arm64_registers : set_x86_registers,
	};
	Dwfl *session = elf_file_session();
	Elf *elf = architecture(unwinding->copy->bits);

	for (size_t i = 0; i < unwinding->range_count; i++) {
		struct elf_file *file = elf_file_of(unwinding->ranges[i]->binary);
		uint64_t bias;

		if (file && elf_file_bias(file, unwinding->ranges[i], &bias))
			(void)elf_file_report(file, session, bias);
	}
	(void)dwfl_report_end(session, NULL, NULL);
	if (elf && dwfl_attach_state(session, elf, FAKE_PID, &callbacks, unwinding) &&
	    dwfl_getthread_frames(session, FAKE_PID, on_frame, unwinding) < 0)
		unwinding->end = STACK_NO_UNWIND_INFO;
	dwfl_end(session);
	(void)elf_end(elf);
}

static void unwind(struct unwinding *unwinding)
{
	const struct stack_copy *copy = unwinding->copy;
	uint64_t caller;

	if (copy->jumped)
		unwinding->frames[unwinding->depth++] =
			(struct frame){.address = copy->ip, .interrupted = true, .jumped_to = true};
	/* After a jump or a return to nowhere there may be no caller. libdw cannot read 32-bit Arm's tables.
	 */
	if (copy->size && !(ON_ARM64 && copy->bits == 32) &&
	    (!copy->jumped || (read_return_address(copy, &caller) && code_map_find(copy->code, caller))))
		run_libdw(unwinding);
	if (!unwinding->depth) {
		(void)add_frame(unwinding, copy->ip, true);
		unwinding->end = ON_ARM64 && copy->bits == 32 ? STACK_NO_UNWIND_INFO : STACK_TOO_DEEP;
	}
	if (copy->jumped && unwinding->depth > 1)
		unwinding->frames[1].interrupted = false;
	if (unwinding->read_past_copy && unwinding->end != STACK_UNREADABLE_FILE)
		unwinding->end = STACK_TOO_DEEP;
	if (!unwinding->frames[unwinding->depth - 1].binary)
		unwinding->end = STACK_UNKNOWN_CODE;
}

/* The fingerprint leaves out pointers into code that has no file. */
static bool is_all_in_files(const struct stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (!stack->frames[i].binary)
			return false;
	return true;
}

void stack_unwind(struct stack *stack)
{
	if (!stack || !stack->copy)
		return;

	struct unwinding unwinding = {.copy = stack->copy};
	uint64_t fingerprint = survey(&unwinding);
	__auto_type slot = &remembered[fingerprint % REMEMBERED_STACKS];

	if (slot->stack && slot->fingerprint == fingerprint) {
		stack_set_frames(stack, slot->stack->frames, slot->stack->depth, slot->stack->end);
		return;
	}
	unwind(&unwinding);
	stack_set_frames(stack, unwinding.frames, unwinding.depth, unwinding.end);
	if (is_all_in_files(stack)) {
		stack_unref(slot->stack);
		slot->stack = stack_ref(stack);
		slot->fingerprint = fingerprint;
	}
}

void unwind_forget(void)
{
	for (size_t i = 0; i < REMEMBERED_STACKS; i++) {
		stack_unref(remembered[i].stack);
		remembered[i].stack = NULL;
	}
}
