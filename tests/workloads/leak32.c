/* 32-bit address-space leak. Default: the function that fails is NOT the one that leaks.
   "direct": MAP_FAILED (0xffffffff) itself is handed to the library. */
#include <stdlib.h>
#include <sys/mman.h>
void *drv_fence_create(int);
void drv_fence_destroy(void *);
void drv_fill(volatile int *);
__attribute__((noinline)) void *interop_copy_frame(void)
{
	char *p = mmap(0, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (p != MAP_FAILED)
		p[0] = 1;
	return p; /* never unmapped */
}
int main(int argc, char **argv)
{
	for (int i = 0; i < 1000; i++) {
		void *p = interop_copy_frame();
		if (argc > 1)
			drv_fill(p);
		else if (p == MAP_FAILED)
			drv_fence_destroy(drv_fence_create(i));
	}
	return 0;
}
