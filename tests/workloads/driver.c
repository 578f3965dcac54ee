/* The innocent "driver": allocates, does not check, writes. */
#include <stdlib.h>
struct fence {
	int id;
	int state;
};
void *drv_fence_create(int id)
{
	volatile struct fence *f = malloc(16 << 20);
	f->state = 1; /* NULL+4 once the address space is full */
	f->id = id;
	return (void *)f;
}
void drv_fence_destroy(void *f)
{
	free(f);
}
void drv_fill(volatile int *p)
{
	p[0] = 1;
}
