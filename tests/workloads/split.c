/* No mmap fails and the address space never grows: mprotect alone splits one mapping to the limit. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
__attribute__((noinline)) void gc_remap(char *p)
{
	if (mprotect(p, 4096, PROT_READ | PROT_WRITE)) {
		perror("Mprotect remapping failed");
		abort();
	}
}
int main(void)
{
	size_t pages = 1 << 21;
	char *heap = mmap(0, pages * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (heap == MAP_FAILED)
		return 2;
	for (size_t i = 1; i < pages; i += 2)
		gc_remap(heap + i * 4096);
	return 0;
}
