#include "user/diagnose/crash/instruction.h"

#include <Zydis/Zydis.h>

#define LEAST_ALIGNMENT 16
#define WIDEST_VECTOR 64

static void fill_context(const uint64_t *registers, ZydisRegisterContext *context)
{
	static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

	for (size_t i = 0; i < sizeof(dwarf_numbers); i++) {
		context->values[ZYDIS_REGISTER_RAX + i] = registers[dwarf_numbers[i]];
		context->values[ZYDIS_REGISTER_EAX + i] = (uint32_t)registers[dwarf_numbers[i]];
	}
}

/* The probe copies neither the bases of fs and gs nor vector indexes, and an address beside the code is
 * sound. */
static bool is_known_access(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
	       operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS &&
	       operand->mem.base != ZYDIS_REGISTER_RIP;
}

enum instruction_use instruction_use(const uint8_t code[16], const uint64_t registers[REGISTER_COUNT],
				     uint64_t *pointer)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisRegisterContext context = {0};
	ZydisDecoder decoder;
	enum instruction_use use = USE_UNKNOWN;

	if (ZYAN_FAILED(ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, 16, &instruction, operands)) ||
	    instruction.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return USE_UNKNOWN;
	if (instruction.mnemonic == ZYDIS_MNEMONIC_RET)
		return USE_RETURN;
	fill_context(registers, &context);
	if ((instruction.mnemonic == ZYDIS_MNEMONIC_CALL || instruction.mnemonic == ZYDIS_MNEMONIC_JMP) &&
	    operands->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		*pointer = context.values[operands->reg.value];
		return USE_POINTER;
	}
	for (const ZydisDecodedOperand *operand = operands; operand < operands + instruction.operand_count;
	     operand++) {
		unsigned bytes = operand->size / 8,
			 alignment = bytes <= WIDEST_VECTOR ? bytes : LEAST_ALIGNMENT;
		ZyanU64 address;

		if (!is_known_access(operand) ||
		    ZYAN_FAILED(ZydisCalcAbsoluteAddressEx(&instruction, operand, 0, &context, &address)) ||
		    (use && (!is_canonical(*pointer) || is_canonical(address))))
			continue;
		*pointer = address;
		use = is_canonical(address) && bytes >= LEAST_ALIGNMENT && address % alignment
			      ? USE_MISALIGNED
			      : USE_POINTER;
	}
	return use;
}
