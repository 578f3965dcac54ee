#include "user/symbols/bare/paths.h"

#include <Zydis/Zydis.h>

#define INSTRUCTIONS_PER_SEARCH 4096
#define DIRECT_CALL 0xe8
#define DIRECT_CALL_BYTES 5
#define INDIRECT_CALL 0xff
#define MOST_CALL_BYTES 7

/* rax, rdx, rcx, rsi, rdi and r8 to r11. */
#define LOST_IN_A_CALL 0x0f37

struct instruction {
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;

	return ZYAN_SUCCESS(ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction->is,
						   instruction->operands));
}

bool code_has_call_before(struct code *code, uint64_t address, uint64_t *target)
{
	uint8_t bytes[MOST_CALL_BYTES], *end = bytes + sizeof(bytes);
	struct instruction call;
	int32_t distance;

	if (code->read(code->context, address - sizeof(bytes), bytes, sizeof(bytes)) != sizeof(bytes))
		return false;
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	*target = address + distance;
	if (end[-DIRECT_CALL_BYTES] == DIRECT_CALL && code->read(code->context, *target, &(uint8_t){0}, 1))
		return true;
	*target = 0;
	/* A prefix makes no difference to the rest. */
	for (size_t length = 2; length <= sizeof(bytes); length++)
		if (*(end - length) == INDIRECT_CALL && decode(end - length, length, &call) &&
		    call.is.mnemonic == ZYDIS_MNEMONIC_CALL && call.is.length == length)
			return true;
	return false;
}

/* -1 unless it is the whole of a general register. */
static int number_of(ZydisRegister name)
{
	static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
		       ? dwarf_numbers[name - ZYDIS_REGISTER_RAX]
		       : -1;
}

static int register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : -1;
}

static uint64_t moved(uint64_t value, uint64_t distance)
{
	return value ? value + distance : 0;
}

static uint64_t address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
	int base = number_of(operand->mem.base);

	return base < 0 || operand->mem.index != ZYDIS_REGISTER_NONE
		       ? 0
		       : moved(path->registers[base], operand->mem.disp.value);
}

/* What lies below the first stack pointer was put there on this path, to be restored to the same register. */
static uint64_t load(const struct paths *paths, uint64_t address, int into)
{
	uint64_t word;

	if (address && address < paths->start.registers[X86_RSP])
		return into == X86_RSP ? 0 : paths->start.registers[into];
	return cursor_read(paths->cursor, address, &word) ? word : 0;
}

static void pop(const struct paths *paths, struct path *path, int into)
{
	uint64_t sp = path->registers[X86_RSP];

	path->registers[X86_RSP] = moved(sp, 8);
	if (into >= 0)
		path->registers[into] = load(paths, sp, into);
}

/* What an instruction leaves in `to`, its first operand. Only the sums that move a stack are done. */
static uint64_t result_of(const struct paths *paths, const struct path *path,
			  const struct instruction *instruction, int to)
{
	const ZydisDecodedOperand *from = &instruction->operands[1];
	bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (instruction->is.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return is_constant ? moved(path->registers[to], from->imm.value.u) : 0;
	case ZYDIS_MNEMONIC_SUB:
		return is_constant ? moved(path->registers[to], -from->imm.value.u) : 0;
	case ZYDIS_MNEMONIC_AND:
		return is_constant ? path->registers[to] & from->imm.value.u : 0;
	case ZYDIS_MNEMONIC_LEA:
		return address_of(path, from);
	case ZYDIS_MNEMONIC_MOV:
		if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return load(paths, address_of(path, from), to);
		return register_of(from) < 0 ? 0 : path->registers[register_of(from)];
	default:
		return 0;
	}
}

static void compute(const struct paths *paths, struct path *path, const struct instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	int to = instruction->is.operand_count_visible == 2 ? register_of(operands) : -1;
	uint64_t result = to < 0 ? 0 : result_of(paths, path, instruction, to);

	for (size_t i = 0; i < instruction->is.operand_count; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		int written = number_of(
			ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value));

		if (written >= 0)
			path->registers[written] = i ? 0 : result;
	}
}

static void postpone(struct paths *paths, const struct path *path, uint64_t pc, bool to_the_end)
{
	uint64_t mark = hash_mix(hash_mix(0, pc), path->registers[X86_RSP]);

	for (size_t i = 0; i < paths->seen_count; i++)
		if (paths->seen[i] == mark)
			return;
	if (paths->seen_count == PATHS_BLOCKS || paths->pending_count == PATHS_PENDING) {
		paths->incomplete = true;
		return;
	}
	paths->seen[paths->seen_count++] = mark;
	if (!to_the_end)
		paths->first = (paths->first + PATHS_PENDING - 1) % PATHS_PENDING;

	struct path *place =
		&paths->pending[(paths->first + (to_the_end ? paths->pending_count : 0)) % PATHS_PENDING];

	*place = *path;
	place->pc = pc;
	paths->pending_count++;
}

static void pass_call(struct paths *paths, struct path *path)
{
	for (size_t i = 0; i < X86_GENERAL_REGISTERS; i++)
		if (LOST_IN_A_CALL >> i & 1)
			path->registers[i] = 0;
	path->call_sp = path->registers[X86_RSP];
	postpone(paths, path, path->pc, true);
}

static bool fetch(struct paths *paths, struct path *path, struct instruction *instruction)
{
	struct code *code = paths->code;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

	if (paths->decoded == INSTRUCTIONS_PER_SEARCH || code->decoded >= INSTRUCTIONS_PER_STACK) {
		paths->incomplete = true;
		return false;
	}
	paths->decoded++;
	code->decoded++;
	if (!decode(bytes, code->read(code->context, path->pc, bytes, sizeof(bytes)), instruction))
		return false;
	path->pc += instruction->is.length;
	return true;
}

/* PATH_NONE_LEFT if this one stops without an end to tell of. hlt is no stop: musl's checks go on after it.
 */
static enum path_end follow(struct paths *paths, struct path *path)
{
	struct instruction instruction;
	const ZydisDecodedOperand *operand = instruction.operands;
	uint64_t *sp = &path->registers[X86_RSP];

	while (path->pc != paths->goal) {
		if (!fetch(paths, path, &instruction))
			return PATH_NONE_LEFT;
		switch (instruction.is.mnemonic) {
		case ZYDIS_MNEMONIC_RET:
			return PATH_RETURNS;
		case ZYDIS_MNEMONIC_UD2:
		case ZYDIS_MNEMONIC_INT3:
			return PATH_NONE_LEFT;
		case ZYDIS_MNEMONIC_CALL:
			pass_call(paths, path);
			return PATH_NONE_LEFT;
		case ZYDIS_MNEMONIC_JMP:
			if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			    operand->mem.base == ZYDIS_REGISTER_RIP)
				return PATH_JUMPS_OUT;
			if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
				return PATH_JUMPS_COMPUTED;
			postpone(paths, path, path->pc + operand->imm.value.u, false);
			return PATH_NONE_LEFT;
		case ZYDIS_MNEMONIC_PUSH:
			*sp = moved(*sp, -8);
			if (register_of(operand) == X86_RBP && !path->rbp_slot)
				path->rbp_slot = *sp;
			break;
		case ZYDIS_MNEMONIC_POP:
			pop(paths, path, register_of(operand));
			break;
		case ZYDIS_MNEMONIC_LEAVE:
			*sp = path->registers[X86_RBP];
			if (*sp && *sp == paths->frame_pointer)
				return PATH_DROPS_FRAME;
			pop(paths, path, X86_RBP);
			break;
		default:
			if (instruction.is.meta.category == ZYDIS_CATEGORY_COND_BR &&
			    operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
				postpone(paths, path, path->pc + operand->imm.value.u, false);
			compute(paths, path, &instruction);
			if (instruction.is.mnemonic == ZYDIS_MNEMONIC_MOV &&
			    register_of(operand) == X86_RSP && register_of(operand + 1) == X86_RBP && *sp &&
			    *sp == paths->frame_pointer)
				return PATH_DROPS_FRAME;
		}
	}
	return paths->goal ? PATH_ARRIVES : PATH_NONE_LEFT;
}

enum path_end paths_next(struct paths *paths, struct path *path)
{
	enum path_end end = PATH_NONE_LEFT;

	if (!paths->seen_count)
		postpone(paths, &paths->start, paths->start.pc, false);
	while (end == PATH_NONE_LEFT && paths->pending_count) {
		*path = paths->pending[paths->first];
		paths->first = (paths->first + 1) % PATHS_PENDING;
		paths->pending_count--;
		end = follow(paths, path);
	}
	return end;
}
