/* Healthy probing: EEXIST, oversize ENOMEM, no huge pages, in-place mremap, is-it-mapped mprotect. */
#include <stdio.h>
#include <sys/mman.h>
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)
int main(void)
{
	size_t n = 1UL << 50;
	char *p = mmap(0, 16 * 4096, PROT_READ, ANON, -1, 0);
	for (int i = 0; i < 8; i++)
		mmap(p + i * 4096, 4096, PROT_NONE, ANON | MAP_FIXED_NOREPLACE, -1, 0);
	mremap(p, 4096, 8192, 0);
	if (mmap(0, 2 << 20, PROT_READ | PROT_WRITE, ANON | MAP_HUGETLB, -1, 0) == MAP_FAILED)
		mmap(0, 2 << 20, PROT_READ | PROT_WRITE, ANON, -1, 0);
	munmap(p, 4096);
	mprotect(p, 4096, PROT_READ);
	while (mmap(0, n, PROT_NONE, ANON | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		n /= 2;
	printf("reserved %zu TiB\n", n >> 40);
	return 0;
}
