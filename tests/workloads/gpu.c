/*
 * Calls NVIDIA's real UVM driver as libcuda does, in the guest, and has the lab play the firmware's Xids.
 * Without a GPU ranges can be made and freed, and managed memory used by the CPU, but nothing can be mapped.
 */
#include "scenario.h"

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#define UVM_INITIALIZE 0x30000001
#define UVM_MM_INITIALIZE 75
#define UVM_CREATE_EXTERNAL_RANGE 73
#define UVM_FREE 34
#define UVM_MIGRATE 51
#define UVM_TEST_VA_BLOCK_INJECT_ERROR 233
#define NV_ERR_NO_MEMORY 0x51

#define FAR_AWAY ((char *)0x123400000000)
#define UNMAPPED_WRITE "FAULT_PDE ACCESS_TYPE_VIRT_WRITE"

struct range_parameters {
	char *base;
	size_t length;
	uint32_t status;
};

static int uvm;

static void open_uvm(void)
{
	uint64_t initialize[2] = {0};

	uvm = open("/dev/nvidia-uvm", O_RDWR | O_CLOEXEC);
	REQUIRE(uvm >= 0 && ioctl(uvm, UVM_INITIALIZE, initialize) == 0 && !initialize[1]);
	REQUIRE(ioctl(open("/dev/nvidia-uvm", O_RDWR | O_CLOEXEC), UVM_MM_INITIALIZE, (int[]){uvm, 0}) == 0);
}

/* Far from any other, so that only a scenario puts two side by side. */
static char *reserve(size_t size)
{
	char *room = must_map(size + 64 * MIB, PROT_NONE, ANON | MAP_NORESERVE) + 32 * MIB;

	return room - (uintptr_t)room % (2 * MIB);
}

static uint32_t range_call(unsigned long command, char *base, size_t length)
{
	struct range_parameters parameters = {base, length, 0};

	REQUIRE(ioctl(uvm, command, &parameters) == 0);
	return parameters.status;
}

NAMED char *make_tensor(char *base, size_t size)
{
	REQUIRE(range_call(UVM_CREATE_EXTERNAL_RANGE, base, size) == 0);
	return base;
}

NAMED void drop_tensor(char *base, size_t size)
{
	REQUIRE(range_call(UVM_FREE, base, size) == 0);
}

NAMED char *make_managed(size_t size)
{
	char *base = reserve(size);

	REQUIRE(mmap(base, size, RW, MAP_SHARED | MAP_FIXED, uvm, (off_t)base) == base);
	return base;
}

NAMED void drop_managed(char *base, size_t size)
{
	REQUIRE(mmap(base, size, PROT_NONE, ANON | MAP_FIXED, -1, 0) == base);
}

__attribute__((format(printf, 2, 3))) static void tell(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY);
	va_list args;

	va_start(args, format);
	REQUIRE(fd >= 0 && vdprintf(fd, format, args) > 0 && close(fd) == 0);
	va_end(args);
}

static int fault_as(pid_t owner, const char *address, const char *type)
{
	tell("/proc/raise_xid",
	     "31|pid=%d, name=render, |Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_8 "
	     "faulted @ 0x%lx_%08lx. Fault is of type %s",
	     owner, (uintptr_t)address >> 32, (uintptr_t)address & 0xfffff000, type);
	return 0;
}

static int fault(const char *address)
{
	return fault_as(getpid(), address, UNMAPPED_WRITE);
}

static int null_write(void)
{
	fault(NULL);
	abort();
}

static int after_free(void)
{
	char *tensor = make_tensor(reserve(4 * MIB), 4 * MIB);

	drop_tensor(tensor, 4 * MIB);
	return fault(tensor + MIB);
}

static int after_managed_free(void)
{
	char *managed = make_managed(4 * MIB);

	memset(managed, 1, 4 * MIB);
	drop_managed(managed, 4 * MIB);
	return fault(managed + PAGE);
}

static int overrun(void)
{
	return fault(make_tensor(reserve(2 * MIB), 2 * MIB) + 2 * MIB);
}

static int read_only(void)
{
	return fault_as(getpid(), make_tensor(reserve(2 * MIB), 2 * MIB),
			"FAULT_RO_VIOLATION ACCESS_TYPE_VIRT_WRITE");
}

static int wild(void)
{
	make_tensor(reserve(2 * MIB), 2 * MIB);
	return fault(FAR_AWAY);
}

NAMED char *make_on_host(void)
{
	return must_map(MIB, RW, ANON);
}

static int host_pointer(void)
{
	make_tensor(reserve(2 * MIB), 2 * MIB);
	return fault(make_on_host());
}

static int host_memory_since(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB);

	drop_tensor(tensor, 2 * MIB);
	REQUIRE(mmap(tensor, 2 * MIB, RW, ANON | MAP_FIXED, -1, 0) == tensor);
	return fault(tensor);
}

static int opened_again(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB);

	REQUIRE(close_range(3, ~0U, 0) == 0);
	open_uvm();
	return fault(tensor);
}

/* Freeing after the error is only the clean-up. */
static int freed_later(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB);

	fault(tensor);
	drop_tensor(tensor, 2 * MIB);
	return 0;
}

static int made_again(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB);

	drop_tensor(tensor, 2 * MIB);
	return fault(make_tensor(tensor, 2 * MIB));
}

/* The ioctls return 0, and the driver has done nothing. */
static int refused_calls(void)
{
	char *tensor = make_tensor(reserve(4 * MIB), 4 * MIB);

	REQUIRE(range_call(UVM_FREE, tensor, 2 * MIB) &&
		range_call(UVM_CREATE_EXTERNAL_RANGE, FAR_AWAY, PAGE + 1));
	fault(tensor);
	return fault(FAR_AWAY);
}

/* The same numbers mean other things to other devices. */
static int no_cuda(void)
{
	struct range_parameters parameters = {FAR_AWAY, 2 * MIB, 0};

	(void)ioctl(open("/dev/null", O_RDWR), UVM_CREATE_EXTERNAL_RANGE, &parameters);
	return fault(FAR_AWAY + 2 * MIB);
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		usleep(20000);
}

static void await_go(void)
{
	REQUIRE(close(creat("waiting", 0600)) == 0);
	await_file("go");
}

static int older_range(void)
{
	char *old = make_tensor(reserve(2 * MIB), 2 * MIB), *freed = make_tensor(reserve(2 * MIB), 2 * MIB);

	await_go();
	make_tensor(reserve(2 * MIB), 2 * MIB);
	drop_tensor(freed, 2 * MIB);
	fault(old);
	return fault(freed);
}

/* The program's channel is its parent's, as under a profiler. A second child has no use for the GPU. */
static int profiler(void)
{
	pid_t profiler = getpid(), program = fork(), helper;
	int status;

	if (!program) {
		REQUIRE(prctl(PR_SET_NAME, "program") == 0);
		if (scenario_arguments[0])
			await_go();
		open_uvm();
		fault_as(profiler, NULL, UNMAPPED_WRITE);
		abort();
	}
	helper = fork();
	if (!helper) {
		REQUIRE(prctl(PR_SET_NAME, "helper") == 0 && close_range(3, ~0U, 0) == 0);
		await_file("ended");
		_exit(3);
	}
	REQUIRE(waitpid(program, &status, 0) == program && close(creat("ended", 0600)) == 0);
	REQUIRE(waitpid(helper, &status, 0) == helper && unlink("ended") == 0);
	return 0;
}

/* Leaves its freed address in a file, for an Xid that comes when it has gone. */
static int free_and_exit(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB);

	drop_tensor(tensor, 2 * MIB);
	printf("0x%lx_%08lx\n", (uintptr_t)tensor >> 32, (uintptr_t)tensor & 0xffffffff);
	return 0;
}

NAMED uint32_t prefetch_batch(char *base, size_t size)
{
	struct {
		char *base;
		size_t length;
		uint8_t destination[16];
		uint32_t unused[10];
		uint32_t status;
	} migrate = {base,
		     size,
		     {0xa6, 0x5e, 0x0f, 0x4e, 0xd7, 0xd4, 0x7b, 0xa2, 0x50, 0x47, 0x41, 0x2c, 0x14, 0x2a,
		      0x77, 0x73},
		     {0},
		     0};

	REQUIRE(ioctl(uvm, UVM_MIGRATE, &migrate) == 0);
	return migrate.status;
}

/* The drivers after 535 have two NUMA nodes before the count, and -1 stands for any. */
static void fail_allocations(char *managed, uint32_t times)
{
	char version[16] = "";
	struct {
		char *address;
		uint32_t words[8];
	} inject = {managed, {0}};

	REQUIRE(read(open("/sys/module/nvidia/version", O_RDONLY), version, sizeof(version) - 1) > 0);

	size_t count_at = strtoul(version, NULL, 10) > 535 ? 5 : 3;

	inject.words[3] = inject.words[4] = count_at == 5 ? -1 : 0;
	inject.words[count_at] = times;
	REQUIRE(ioctl(uvm, UVM_TEST_VA_BLOCK_INJECT_ERROR, &inject) == 0 && !inject.words[count_at + 2]);
}

static int out_of_memory(void)
{
	char *managed = make_managed(8 * MIB);

	fail_allocations(managed, ~0U);
	for (int i = 0; i < 3; i++)
		REQUIRE(prefetch_batch(managed, 2 * MIB) == NV_ERR_NO_MEMORY);
	return (int)number_argument(0);
}

/* A prefetch of that many MiB succeeds, and the program fails for some other reason. */
static int prefetch_after_shortage(void)
{
	char *managed = make_managed(16 * MIB);

	fail_allocations(managed, ~0U);
	REQUIRE(prefetch_batch(managed, 8 * MIB) == NV_ERR_NO_MEMORY);
	REQUIRE(prefetch_batch(managed + 8 * MIB, number_argument(0) * MIB) == 0);
	return 2;
}

static int cpu_fault_without_memory(void)
{
	char *managed = make_managed(2 * MIB);

	fail_allocations(managed, 40);
	poke(managed);
	return 2;
}

static int fatal_fault(void)
{
	char *managed = make_managed(2 * MIB);

	tell("/proc/raise_uvm", "%d %lx %d", uvm, (uintptr_t)managed, (int)number_argument(0));
	return scenario_arguments[1] ? fault(managed) : 0;
}

static int fatal_fault_then_free(void)
{
	char *tensor = make_tensor(reserve(2 * MIB), 2 * MIB), *address = tensor + number_argument(0) * MIB;

	tell("/proc/raise_uvm", "%d %lx 1", uvm, (uintptr_t)address);
	drop_tensor(tensor, 2 * MIB);
	return scenario_arguments[1] ? fault(address) : 0;
}

/* As with NVreg_RmLogonRC=0. */
static int unlogged_fault(void)
{
	tell("/proc/raise_xid", "31|-|Ch 00000008, intr 00000000. MMU Fault: ENGINE CE0 HUBCLIENT_CE0 "
				"faulted @ 0x0_00002000. Fault is of type " UNMAPPED_WRITE);
	return 0;
}

/* Each block's first touch is one fault. Those of the last four are taken by another process. */
static int managed_faults(void)
{
	char *managed = make_managed(20 * MIB), path[32], byte = 1;
	int status;

	for (size_t i = 0; i < 6; i++)
		poke(managed + i * 2 * MIB);
	(void)snprintf(path, sizeof(path), "/proc/%d/mem", getpid());
	if (!fork()) {
		for (size_t i = 6; i < 10; i++)
			REQUIRE(pwrite(open(path, O_RDWR), &byte, 1, (off_t)(managed + i * 2 * MIB)) == 1);
		_exit(0);
	}
	return wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(null_write),
		SCENARIO(after_free),
		SCENARIO(after_managed_free),
		SCENARIO(overrun),
		SCENARIO(read_only),
		SCENARIO(wild),
		SCENARIO(host_pointer),
		SCENARIO(host_memory_since),
		SCENARIO(opened_again),
		SCENARIO(freed_later),
		SCENARIO(made_again),
		SCENARIO(refused_calls),
		SCENARIO(no_cuda),
		SCENARIO(older_range),
		SCENARIO(profiler),
		SCENARIO(free_and_exit),
		SCENARIO(out_of_memory),
		SCENARIO(prefetch_after_shortage),
		SCENARIO(cpu_fault_without_memory),
		SCENARIO(fatal_fault),
		SCENARIO(fatal_fault_then_free),
		SCENARIO(unlogged_fault),
		SCENARIO(managed_faults),
		{0},
	};

	open_uvm();
	return run_scenario(table, argv);
}
