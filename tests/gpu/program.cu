/* A small CUDA program. Only "healthy" is harmless: each of the others makes the GPU log an Xid 31. */
#include <cstdio>
#include <cstdlib>
#include <cstring>

/* Large enough for a range of its own, which the runtime gives back at once. */
static const size_t SIZE = 64 << 20;

static void check(cudaError_t error)
{
	if (error == cudaSuccess)
		return;
	fprintf(stderr, "%s\n", cudaGetErrorString(error));
	exit(1);
}

__global__ static void store(char *address)
{
	*address = 1;
}

static void store_at(char *address)
{
	void *arguments[] = {&address};

	check(cudaLaunchKernel((void *)store, 1, 1, arguments));
	check(cudaDeviceSynchronize());
}

__attribute__((noinline)) static char *make_buffer()
{
	char *buffer;

	check(cudaMalloc(&buffer, SIZE));
	return buffer;
}

__attribute__((noinline)) static void drop_buffer(char *buffer)
{
	check(cudaFree(buffer));
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "healthy";
	char *buffer = make_buffer(), *managed;

	printf("%p\n", buffer);
	store_at(buffer);
	if (strcmp(scenario, "null_write") == 0)
		store_at(nullptr);
	/* Each new range is placed below the last, so the first has the best chance of nothing above it. */
	for (size_t past = 0; strcmp(scenario, "overrun") == 0 && past < 2 * SIZE; past += 1 << 20)
		store_at(buffer + SIZE + past);
	drop_buffer(buffer);
	if (strcmp(scenario, "after_free") == 0)
		store_at(buffer + SIZE / 2);
	check(cudaMallocManaged(&managed, SIZE));
	managed[0] = 1;
	store_at(managed);
	drop_buffer(managed);
	return 0;
}
