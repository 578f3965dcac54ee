/* What an x86-64 instruction was doing, when it faulted in a way that reports no address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/wire/records.h"

/* The address that it read, wrote or jumped to. `registers` are by DWARF number. False if it cannot be told.
 */
bool instruction_pointer_operand(const uint8_t code[16], const uint64_t registers[WIRE_REGISTERS],
				 uint64_t *pointer);

bool instruction_is_return(const uint8_t code[16]);

/* The processor refuses any other address without consulting the page tables. */
static inline bool is_canonical(uint64_t address)
{
	return address >> 47 == 0 || address >> 47 == 0x1ffff;
}
