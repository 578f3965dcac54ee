/* 32-bit address-space leak. Default: the function that fails is NOT the one that leaks.
   "direct": MAP_FAILED (0xffffffff) itself is handed to the library. "paced": the default, slowly. */
#include <sys/mman.h>
#include <unistd.h>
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
	int paced = argc > 1 && argv[1][0] == 'p';

	for (int i = 0; i < 1000; i++) {
		void *p = interop_copy_frame();
		if (paced && p != MAP_FAILED)
			(void)usleep(4000);
		else if (argc > 1 && !paced)
			drv_fill(p);
		else if (p == MAP_FAILED)
			drv_fence_destroy(drv_fence_create(i));
	}
	return 0;
}
