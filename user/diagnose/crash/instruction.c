/* Not a disassembler: it finds the ModRM byte, and works out the address that it describes. */
#include "user/diagnose/crash/instruction.h"

#include <string.h>

#define MOST_PREFIXES 4
#define REX_B 0x1
#define REX_X 0x2
#define RSI 6
#define RDI 7

struct opcode {
	unsigned rex;
	unsigned map; /* 0 for the one-byte opcodes */
	uint8_t byte;
	bool scales_displacement; /* AVX-512 */
	const uint8_t *operands;
};

static uint64_t read_register(const uint64_t *registers, unsigned number)
{
	static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};

	return registers[number < 8 ? dwarf_numbers[number] : number];
}

/* Prefixes that change the address, such as fs and gs, are left to be an opcode that has no ModRM. */
static struct opcode read_opcode(const uint8_t *code)
{
	struct opcode opcode = {0};

	for (int i = 0; i < MOST_PREFIXES && *code && strchr("\x66\xf0\xf2\xf3\x2e\x3e", *code); i++)
		code++;
	if ((*code & 0xf0) == 0x40)
		opcode.rex = *code++;
	if (*code == 0xc5) {
		opcode.map = 1;
		code += 2;
	} else if (*code == 0xc4 || *code == 0x62) {
		opcode = (struct opcode){
			.rex = ~code[1] >> 5 & 7, .map = 1, .scales_displacement = *code == 0x62};
		code += *code == 0x62 ? 4 : 3;
	} else if (*code == 0x0f) {
		opcode.map = code[1] == 0x38 || code[1] == 0x3a ? 2 : 1;
		code += opcode.map;
	}
	opcode.byte = *code;
	opcode.operands = code + 1;
	return opcode;
}

static bool has_modrm(const struct opcode *opcode)
{
	uint8_t byte = opcode->byte;

	/* Of the longer opcodes, the system instructions fault for want of privilege. */
	if (opcode->map)
		return opcode->map == 2 ||
		       (byte >= 0x10 && (byte < 0x20 || byte >= 0x28) && (byte & 0xf0) != 0x30);
	if (byte < 0x40)
		return (byte & 7) < 4;
	return (byte & 0xf0) == 0x80 || (byte >= 0xd0 && byte <= 0xdf) ||
	       strchr("\x63\x69\x6b\xc0\xc1\xc6\xc7\xf6\xf7\xfe\xff", byte);
}

static bool read_memory_operand(const struct opcode *opcode, const uint64_t *registers, uint64_t *address)
{
	const uint8_t *at = opcode->operands;
	unsigned mode = *at >> 6, base = *at & 7;
	bool indexed = base == 4;
	int32_t displacement = 0;

	at++;
	*address = 0;
	if (indexed) {
		unsigned index = (*at >> 3 & 7) | (opcode->rex & REX_X ? 8 : 0);

		*address = index == 4 ? 0 : read_register(registers, index) << (*at >> 6);
		base = *at++ & 7;
	}

	bool has_base = mode || base != 5;

	/* Relative to the instruction, whose length is not known here. */
	if (!has_base && !indexed)
		return false;
	if (mode == 2 || !has_base)
		memcpy(&displacement, at, sizeof(displacement));
	else if (mode == 1 && !opcode->scales_displacement)
		displacement = *at < 0x80 ? *at : *at - 0x100;
	*address += (has_base ? read_register(registers, base | (opcode->rex & REX_B ? 8 : 0)) : 0) +
		    displacement;
	return true;
}

bool instruction_pointer_operand(const uint8_t code[16], const uint64_t registers[WIRE_REGISTERS],
				 uint64_t *pointer)
{
	struct opcode opcode = read_opcode(code);
	uint8_t modrm = *opcode.operands;

	/* The string instructions. */
	if (!opcode.map && opcode.byte >= 0xa4 && opcode.byte <= 0xaf) {
		*pointer = read_register(registers, is_canonical(read_register(registers, RDI)) ? RSI : RDI);
		return true;
	}
	if (!has_modrm(&opcode))
		return false;
	if (modrm >> 6 != 3)
		return read_memory_operand(&opcode, registers, pointer);
	/* A call or jump through a register. */
	*pointer = read_register(registers, (modrm & 7) | (opcode.rex & REX_B ? 8 : 0));
	return !opcode.map && opcode.byte == 0xff && ((modrm >> 3 & 7) == 2 || (modrm >> 3 & 7) == 4);
}

bool instruction_is_return(const uint8_t code[16])
{
	struct opcode opcode = read_opcode(code);

	return !opcode.map && (opcode.byte == 0xc3 || opcode.byte == 0xc2);
}
