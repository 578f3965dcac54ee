#include "user/symbols/go/variables.h"

#include <Zydis/Zydis.h>

#include "user/symbols/elf/file_cache.h"

#define MOST_CODE_BYTES 512

uint64_t go_variable_in(const uint8_t *code, size_t size, uint64_t address, unsigned skipped)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	uint64_t latest = 0;

	(void)ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0; at < size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at,
									     &instruction, operands));) {
		at += instruction.length;
		for (size_t i = 0; i < instruction.operand_count_visible; i++) {
			if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
			    operands[i].mem.base != ZYDIS_REGISTER_RIP)
				continue;

			uint64_t variable = address + at + operands[i].mem.disp.value;

			if (variable != latest && skipped != GO_LAST_VARIABLE && !skipped--)
				return variable;
			latest = variable;
		}
	}
	return skipped == GO_LAST_VARIABLE ? latest : 0;
}

static uint64_t variable_of(const struct go_table *table, uint64_t code_shift, const char *function,
			    unsigned skipped)
{
	uint8_t code[MOST_CODE_BYTES];
	uint64_t entry, size;

	if (!go_function_named(table, function, &entry, &size))
		return 0;
	size = file_cache_read(table->fd, entry + code_shift, code, smaller(size, sizeof(code)));
	return go_variable_in(code, size, entry, skipped);
}

bool go_find_variables(const struct go_table *table, uint64_t code_shift, struct go_variables *variables)
{
	/* Where inlining is off, two locks come before it. */
	variables->buckets = variable_of(table, code_shift, "runtime.mProf_FlushLocked", GO_LAST_VARIABLE);
	/* The first is a function of its own only where inlining is off. The second begins with mcache0. */
	variables->rate = variable_of(table, code_shift, "runtime.nextSample", 0)
				  ?: variable_of(table, code_shift, "runtime.profilealloc", 1);
	return variables->buckets && variables->rate;
}
