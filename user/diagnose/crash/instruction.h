/* What an x86-64 instruction was doing, when it faulted in a way that reports no address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "user/model/kernel/basics.h"

enum instruction_use {
	USE_UNKNOWN,
	USE_RETURN,
	USE_POINTER, /* it read, wrote or jumped to the address */
	USE_MISALIGNED, /* the same, with a wide operand that the address is not aligned for */
};

/* `registers` are by DWARF number. Of two addresses, it gives the one that the processor would refuse. */
enum instruction_use instruction_use(const uint8_t code[16], const uint64_t registers[REGISTER_COUNT],
				     uint64_t *pointer);

/* The processor refuses any other address without consulting the page tables. */
static inline bool is_canonical(uint64_t address)
{
	return address >> 47 == 0 || address >> 47 == 0x1ffff;
}
