/* Two callers of mmap whose stacks are equally deep, and differ only in their return addresses. */
#include <stddef.h>
#include <sys/mman.h>

#define BLOCK 65536
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

void borrow_block(void);
int keep_block(void);

void borrow_block(void)
{
	munmap(mmap(NULL, BLOCK, PROT_READ, ANON, -1, 0), BLOCK);
}

int keep_block(void)
{
	return mmap(NULL, BLOCK, PROT_READ, ANON, -1, 0) != MAP_FAILED; /* at keep_block */
}
