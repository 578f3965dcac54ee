/* Healthy: Boehm GC in incremental mode (write barrier by mprotect+SIGSEGV, or soft-dirty bits). */
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
void **volatile keep[4096];
int main(int argc, char **argv)
{
	setenv("GC_USE_GETWRITEWATCH", "0", 1); /* mprotect barrier even if the kernel has soft-dirty bits */
	GC_INIT();
	GC_enable_incremental();
	for (int i = 0; i < (argc > 1 ? 20000 : 200000); i++) {
		keep[i % 4096] = GC_MALLOC(256);
		void **old = keep[(i * 7) % 4096];
		if (old)
			old[0] = &old[1];
	}
	/* With an argument: a real bug, which the collector's handler finds is none of its own. */
	if (argc > 1)
		*(void *volatile *)keep[0][31] = NULL;
	printf("collections %lu\n", (unsigned long)GC_get_gc_no());
	return 0;
}
