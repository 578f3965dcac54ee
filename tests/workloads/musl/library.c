/* Two callers of mmap whose stacks are equally deep, and differ only in their return addresses. */
#include <stddef.h>
#include <sys/mman.h>

#define BLOCK (32 << 20)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

void borrow_block(void);
void take_turns(void);

__attribute__((noinline)) void borrow_block(void)
{
	munmap(mmap(NULL, BLOCK, PROT_READ, ANON, -1, 0), BLOCK);
}

__attribute__((noinline)) static int keep_block(void)
{
	return mmap(NULL, BLOCK, PROT_READ, ANON, -1, 0) != MAP_FAILED; /* at keep_block */
}

/* Were they one site, the busy caller would use up its stacks. */
void take_turns(void)
{
	do
		for (int i = 0; i < 1000; i++)
			borrow_block();
	while (keep_block());
}
