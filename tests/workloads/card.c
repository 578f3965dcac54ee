/* CUDA programs for the lab's played cards. Sizes are in MiB. */
#include "played/cuda.h"
#include "scenario.h"

NAMED char *load_weights(size_t size)
{
	return cuda_malloc(size);
}

NAMED char *make_batch(size_t size)
{
	return cuda_malloc(size);
}

NAMED char *pin_staging(size_t size)
{
	return cuda_host_alloc(size);
}

NAMED void drop_staging(char *address, size_t size)
{
	cuda_free_host(address, size);
}

NAMED uint32_t grow_segment(size_t size)
{
	return cuda_create(size);
}

static int stay(void)
{
	REQUIRE(close(creat("holding", 0600)) == 0);
	return pause();
}

static int give_up(const char *message)
{
	(void)fprintf(stderr, "%s\n", message);
	return 1;
}

/* hold CARD SIZE. What it has pinned, freed, or only reserved is not on the card. */
static int hold(void)
{
	REQUIRE(cuda_set_device((int)number_argument(0)) && pin_staging(512 * MIB) &&
		cuda_reserve(8192 * MIB));
	cuda_free(make_batch(512 * MIB));
	REQUIRE(load_weights(number_argument(1) * MIB));
	return stay();
}

/* fill CARD SIZE: asks for that much until it is refused. */
static int fill(void)
{
	if (!cuda_set_device((int)number_argument(0)))
		return give_up("CUDA error: out of memory");
	while (make_batch(number_argument(1) * MIB))
		continue;
	return give_up("cudaMalloc failed: out of memory");
}

/* Of four pieces, one is unmapped and released, one only released, one never mapped, and one both. */
static int segments(void)
{
	REQUIRE(cuda_set_device(0));

	char *base = cuda_reserve(8192 * MIB);
	uint32_t handles[4];

	for (size_t i = 0; i < 4; i++)
		handles[i] = grow_segment(1024 * MIB);
	for (size_t i = 0; i < 3; i++)
		cuda_map(base + i * 1024 * MIB, 1024 * MIB, handles[i]);
	cuda_release(handles[0]);
	cuda_release(handles[1]);
	cuda_unmap(base, 1024 * MIB);
	return stay();
}

/* share PID: maps the first buffer after the context of a process that runs `segments`. */
static int share(void)
{
	REQUIRE(cuda_set_device(0));
	for (int i = 0; i < 6; i++)
		cuda_import((int)number_argument(0), 0x5c000103, 1024 * MIB);
	return stay();
}

static int reset(void)
{
	REQUIRE(cuda_set_device(0) && load_weights(4096 * MIB));
	cuda_reset();
	return stay();
}

/* The child has the descriptors, and so keeps the memory. It prints its pid. */
static int orphan(void)
{
	REQUIRE(cuda_set_device(0) && load_weights(6144 * MIB));

	pid_t child = fork();

	return child ? printf("%d\n", child) < 0 : stay();
}

static int pin_too_much(void)
{
	REQUIRE(cuda_set_device(0));
	while (pin_staging(256 * MIB))
		continue;
	return give_up("CUDA error: out of memory");
}

/* What the traced H100 ran. With an argument, a copy engine then reads the pinned buffer. */
static int copy(void)
{
	REQUIRE(cuda_set_device(0));

	char *weights = load_weights(256 * MIB), *staging = pin_staging(256 * MIB);

	drop_staging(staging, 256 * MIB);
	cuda_free(weights);
	if (!scenario_arguments[0])
		return 0;
	return dprintf(open("/proc/kernel_says", O_WRONLY),
		       "NVRM: Xid (PCI:0000:07:00): 31, pid=%d, name=card, channel 0x00000003, intr "
		       "00000000. MMU Fault: "
		       "ENGINE CE2 HUBCLIENT_CE0 faulted @ 0x%lx_%08lx. Fault is of type FAULT_PDE "
		       "ACCESS_TYPE_VIRT_READ",
		       getpid(), (uintptr_t)(staging + MIB) >> 32,
		       (uintptr_t)(staging + MIB) & 0xffffffff) < 0;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(hold),		SCENARIO(fill),	 SCENARIO(segments),
		SCENARIO(share),	SCENARIO(reset), SCENARIO(orphan),
		SCENARIO(pin_too_much), SCENARIO(copy),	 {0},
	};

	return run_scenario(table, argv);
}
