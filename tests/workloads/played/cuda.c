#include "cuda.h"

#include <sys/ioctl.h>

#include "../scenario.h"

#define UVM_INITIALIZE 0x30000001
#define UVM_REGISTER_GPU_VASPACE 25
#define UVM_MAP_EXTERNAL_ALLOCATION 33
#define UVM_FREE 34
#define UVM_REGISTER_GPU 37
#define UVM_UNMAP_EXTERNAL 66
#define UVM_CREATE_EXTERNAL_RANGE 73

#define CLIENT_OF(pid) (0xc1d00000 + (uint32_t)(pid))
#define FIRST_DEVICE 0x5c000002
#define FIRST_HANDLE 0x5c000100
#define MOST_HANDLES 4096

static int control, uvm, card_device, card;
static uint32_t client, handles = FIRST_HANDLE;
static char *addresses[MOST_HANDLES];

struct uuid {
	uint8_t bytes[16];
};

static struct uuid card_uuid(void)
{
	struct uuid uuid = {{0xa0 + 0x10 * card}};

	for (int i = 1; i < 16; i++)
		uuid.bytes[i] = i;
	return uuid;
}

static uint32_t rm_alloc(uint32_t parent, uint32_t handle, uint32_t class, size_t size)
{
	uint64_t of_class[16] = {[8] = size};
	struct {
		uint32_t client, parent, handle, class;
		void *of_class, *rights;
		uint32_t size, flags, status;
	} call = {client, parent, handle, class, .of_class = of_class};

	REQUIRE(ioctl(control, _IOWR('F', 0x2b, call), &call) == 0);
	return call.status ? 0 : handle;
}

static void rm_control(void)
{
	uint32_t call[8] = {client};

	REQUIRE(ioctl(control, _IOWR('F', 0x2a, call), call) == 0);
}

static void uvm_call(unsigned long command, char *address, size_t size)
{
	REQUIRE(ioctl(uvm, command, (uint64_t[8]){(uintptr_t)address, size}) == 0);
}

uint32_t cuda_create(size_t size)
{
	return rm_alloc(FIRST_DEVICE + card, handles++, 0x40, size);
}

void cuda_release(uint32_t handle)
{
	uint32_t call[4] = {client, FIRST_DEVICE + card, handle};

	REQUIRE(ioctl(control, _IOWR('F', 0x29, call), call) == 0);
}

static char *find_room(size_t size)
{
	char *room = must_map(size + 64 * MIB, PROT_NONE, ANON | MAP_NORESERVE) + 32 * MIB;

	return room - (uintptr_t)room % (2 * MIB);
}

char *cuda_reserve(size_t size)
{
	char *address = find_room(size);

	uvm_call(UVM_CREATE_EXTERNAL_RANGE, address, size);
	return address;
}

static void map_of(uint32_t owner, char *address, size_t size, uint32_t handle)
{
	struct {
		char *base;
		size_t length, offset;
		struct {
			struct uuid uuid;
			uint32_t attributes[5];
		} cards[256];
		uint64_t card_count;
		int control;
		uint32_t client, handle, status;
	} call = {address, size, 0, {{card_uuid(), {1}}}, 1, control, owner, handle, 0};

	REQUIRE(ioctl(uvm, UVM_MAP_EXTERNAL_ALLOCATION, &call) == 0 && !call.status);
	addresses[handle % MOST_HANDLES] = address;
}

void cuda_map(char *address, size_t size, uint32_t handle)
{
	map_of(client, address, size, handle);
}

void cuda_import(int pid, uint32_t handle, size_t size)
{
	map_of(CLIENT_OF(pid), cuda_reserve(size), size, handle);
}

void cuda_unmap(char *address, size_t size)
{
	uvm_call(UVM_UNMAP_EXTERNAL, address, size);
}

char *cuda_malloc(size_t size)
{
	uint32_t handle = cuda_create(size);

	if (!handle)
		return NULL;
	rm_control();

	char *address = cuda_reserve(size);

	cuda_map(address, size, handle);
	return address;
}

static void free_and_release(char *address)
{
	uvm_call(UVM_FREE, address, 0);
	for (uint32_t handle = FIRST_HANDLE; handle < handles; handle++)
		if (addresses[handle % MOST_HANDLES] == address)
			cuda_release(handle);
}

void cuda_free(char *address)
{
	rm_control();
	free_and_release(address);
}

char *cuda_host_alloc(size_t size)
{
	char *address = find_room(size);
	struct {
		uint32_t client, parent, handle, class, flags;
		char *address;
		uint64_t limit;
		uint32_t status, padding;
		int fd;
	} call = {client, FIRST_DEVICE + card, handles++, 0x71, .address = address, .limit = size - 1};

	REQUIRE(mmap(address, size, RW, MAP_SHARED | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) ==
		address);
	REQUIRE(ioctl(card_device, _IOWR('F', 0x27, call), &call) == 0);
	if (call.status)
		return NULL;
	uvm_call(UVM_CREATE_EXTERNAL_RANGE, address, size);
	cuda_map(address, size, call.handle);
	return address;
}

void cuda_free_host(char *address, size_t size)
{
	free_and_release(address);
	REQUIRE(mmap(address, size, PROT_NONE, ANON | MAP_FIXED, -1, 0) == address &&
		munmap(address, size) == 0);
}

int cuda_set_device(int chosen)
{
	card = chosen;
	if (!client) {
		client = CLIENT_OF(getpid());
		control = open("/dev/nvidiactl", O_RDWR);
		uvm = open("/dev/nvidia-uvm", O_RDWR);
		uvm_call(UVM_INITIALIZE, NULL, 0);
	}

	struct {
		struct uuid uuid;
		uint32_t rest[6];
	} registration = {card_uuid(), {0}};

	card_device = open(card ? "/dev/nvidia1" : "/dev/nvidia0", O_RDWR);
	REQUIRE(rm_alloc(client, FIRST_DEVICE + card, 0x80, 0));
	REQUIRE(ioctl(uvm, UVM_REGISTER_GPU, &registration) == 0);
	REQUIRE(ioctl(uvm, UVM_REGISTER_GPU_VASPACE, &registration) == 0);
	return cuda_malloc(256 * MIB) != NULL;
}

void cuda_reset(void)
{
	for (uint32_t handle = FIRST_HANDLE; handle < handles; handle++)
		if (addresses[handle % MOST_HANDLES])
			uvm_call(UVM_FREE, addresses[handle % MOST_HANDLES], 0);
	cuda_release(client);
}
