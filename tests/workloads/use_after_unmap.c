/* Thread "cleanup" unmaps; 50 ms later thread "worker" writes there from a stripped library.
   "reuse": a read-only mapping lands on the hole first, so the fault is SEGV_ACCERR instead. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
long vendor_enqueue_read(long *);
static long *buf;
static int reuse;
static pthread_barrier_t freed;
__attribute__((noinline)) void create_buffer(void)
{
	buf = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
__attribute__((noinline)) void release_buffer(void)
{
	if (munmap(buf, 1 << 20))
		_exit(2);
}
static void *cleanup(void *a)
{
	pthread_setname_np(pthread_self(), "cleanup");
	release_buffer();
	if (reuse)
		mmap(buf, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_barrier_wait(&freed);
	return a;
}
static void *worker(void *a)
{
	pthread_setname_np(pthread_self(), "worker");
	pthread_barrier_wait(&freed);
	usleep(50000);
	return (void *)(vendor_enqueue_read(buf + 512) + 1);
}
int main(int argc, char **argv)
{
	pthread_t w, c;
	reuse = argc > 1;
	pthread_barrier_init(&freed, 0, 2);
	create_buffer();
	pthread_create(&w, 0, worker, 0);
	pthread_create(&c, 0, cleanup, 0);
	pthread_join(c, 0);
	pthread_join(w, 0);
	return 0;
}
