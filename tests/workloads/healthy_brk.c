/* Healthy: a mapping blocks the heap, brk fails, glibc falls back to mmap; every malloc succeeds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void)
{
	void *volatile p = malloc(1);
	if (mmap((char *)sbrk(0) + 8192, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
		 -1, 0) == MAP_FAILED)
		return 2;
	for (int i = 0; i < 1000; i++)
		if (!(p = malloc(64 << 10)))
			return 1;
	puts("all mallocs succeeded");
	return 0;
}
