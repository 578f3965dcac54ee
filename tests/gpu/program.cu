/* A small CUDA program. Only "healthy" is harmless: each of the others makes the GPU log an Xid 31. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>

/* Large enough for a range of its own, which the runtime gives back at once. */
static const size_t SIZE = 64 << 20;

static void check(cudaError_t error)
{
	if (error == cudaSuccess)
		return;
	fprintf(stderr, "%s\n", cudaGetErrorString(error));
	exit(1);
}

static void check(CUresult result)
{
	if (result == CUDA_SUCCESS)
		return;
	fprintf(stderr, "the driver's API gave %d\n", result);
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

static void use(const char *name, char *address)
{
	printf("%s %p\n", name, address);
	store_at(address);
}

static void use_pinned()
{
	char *pinned;

	check(cudaHostAlloc(&pinned, SIZE, cudaHostAllocDefault));
	use("pinned", pinned);
	check(cudaFreeHost(pinned));
}

/* As PyTorch's expandable segments do. */
static void use_segment()
{
	CUmemAllocationProp properties = {};
	CUmemGenericAllocationHandle handle;
	CUdeviceptr base;

	properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;

	CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

	check(cuMemAddressReserve(&base, 4 * SIZE, 0, 0, 0));
	check(cuMemCreate(&handle, SIZE, &properties, 0));
	check(cuMemMap(base, SIZE, 0, handle, 0));
	check(cuMemSetAccess(base, SIZE, &access, 1));
	use("segment", (char *)base);
	check(cuMemUnmap(base, SIZE));
	check(cuMemRelease(handle));
	check(cuMemAddressFree(base, 4 * SIZE));
}

/* The pool gives back what is unused at the next synchronisation. */
static void use_pool()
{
	char *pooled;

	check(cudaMallocAsync(&pooled, SIZE, 0));
	use("pool", pooled);
	check(cudaFreeAsync(pooled, 0));
	check(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "healthy";
	char *buffer = make_buffer(), *managed;

	use("buffer", buffer);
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
	use_pinned();
	use_segment();
	use_pool();
	return 0;
}
