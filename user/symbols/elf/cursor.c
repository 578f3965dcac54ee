#include "user/symbols/elf/cursor.h"

#include "user/base/machine.h"

/* Above it, arm64 signs a return address. */
#define POINTER_MASK (ON_ARM64 ? (1ULL << 48) - 1 : ~0ULL)

bool copy_read_word(const struct stack_copy *copy, uint64_t offset, uint64_t *word)
{
	size_t width = copy->bits / 8;

	if (offset >= copy->size || copy->size - offset < width)
		return false;
	*word = 0;
	memcpy(word, copy->bytes + offset, width);
	*word &= POINTER_MASK;
	return true;
}

bool copy_read_return_address(const struct stack_copy *copy, uint64_t *address)
{
	if (!ON_ARM64)
		return copy_read_word(copy, 0, address);
	*address = copy->registers[ARM64_LINK_REGISTER % REGISTER_COUNT] & POINTER_MASK;
	return true;
}

enum step cursor_return(struct cursor *cursor, uint64_t slot)
{
	if (!cursor_read(cursor, slot, &cursor->pc))
		return STEP_PAST_COPY;
	cursor->registers[X86_RSP] = slot + 8;
	cursor->exact = false;
	return STEP_TAKEN;
}
