/* The declarations follow nvml.h. Of each function this takes the oldest version, which every driver has. */
#include "user/host/nvml.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "user/base/base.h"

#define INIT_WITHOUT_CARDS 2
#define NOT_AVAILABLE UINT64_MAX
#define UUID_BUFFER 96
#define MOST_PROCESSES 1024

struct nvml_memory {
	uint64_t total;
	uint64_t free;
	uint64_t used;
};

typedef int process_lister(void *device, unsigned *count, struct gpu_tenant *processes);

_Static_assert(sizeof(struct gpu_tenant) == 16, "it is laid out as nvmlProcessInfo_v1_t");

static struct {
	int (*init)(unsigned flags);
	int (*shutdown)(void);
	int (*find)(const char *pci, void **device);
	int (*uuid)(void *device, char *uuid, unsigned size);
	int (*memory)(void *device, struct nvml_memory *memory);
	process_lister *listers[3]; /* each may be NULL */
} nvml;

bool nvml_open(void)
{
	/* A static binary has no loader that could be trusted with it. */
	bool is_wanted = getauxval(AT_BASE) && !getenv("MEMTRACE_NO_NVML");
	void *library = is_wanted ? dlopen("libnvidia-ml.so.1", RTLD_LAZY) : NULL;

	if (!library)
		return false;
	nvml.init = dlsym(library, "nvmlInitWithFlags");
	nvml.shutdown = dlsym(library, "nvmlShutdown");
	nvml.find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
	nvml.uuid = dlsym(library, "nvmlDeviceGetUUID");
	nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
	nvml.listers[0] = dlsym(library, "nvmlDeviceGetComputeRunningProcesses");
	nvml.listers[1] = dlsym(library, "nvmlDeviceGetMPSComputeRunningProcesses");
	nvml.listers[2] = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses");
	return nvml.init && nvml.shutdown && nvml.find && nvml.uuid && nvml.memory &&
	       nvml.init(INIT_WITHOUT_CARDS) == 0;
}

/* A process that both computes and draws is in two lists, with all of its memory in each. */
static void add_tenant(struct card_memory *memory, const struct gpu_tenant *tenant)
{
	struct gpu_tenant *smallest = memory->tenants;

	for (struct gpu_tenant *each = smallest; each < memory->tenants + memory->tenant_count; each++) {
		if (each->host_pid == tenant->host_pid)
			return;
		smallest = each->bytes < smallest->bytes ? each : smallest;
	}
	if (memory->tenant_count < GPU_TENANTS_CAP)
		memory->tenants[memory->tenant_count++] = *tenant;
	else if (tenant->bytes > smallest->bytes)
		*smallest = *tenant;
}

static void list_tenants(void *device, process_lister *list, struct card_memory *memory)
{
	static struct gpu_tenant processes[MOST_PROCESSES];
	unsigned count = MOST_PROCESSES;

	if (!list || list(device, &count, processes))
		return;
	for (size_t i = 0; i < smaller(count, MOST_PROCESSES); i++)
		if (processes[i].bytes != NOT_AVAILABLE)
			add_tenant(memory, &processes[i]);
}

void nvml_read_card(struct gpu_card *card)
{
	struct nvml_memory memory;
	char uuid[UUID_BUFFER] = "";
	void *device;

	if (nvml.find(card->pci, &device) || nvml.uuid(device, uuid, sizeof(uuid)))
		return;
	text_clean(card->uuid, sizeof(card->uuid), uuid, sizeof(uuid));
	if (nvml.memory(device, &memory))
		return;
	card->memory = (struct card_memory){memory.total, .unlisted = memory.used};
	for (size_t i = 0; i < ARRAY_SIZE(nvml.listers); i++)
		list_tenants(device, nvml.listers[i], &card->memory);
	for (size_t i = 0; i < card->memory.tenant_count; i++)
		card->memory.unlisted = subtract_capped(card->memory.unlisted, card->memory.tenants[i].bytes);
}

void nvml_close(void)
{
	(void)nvml.shutdown();
}
