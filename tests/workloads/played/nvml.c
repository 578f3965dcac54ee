/* Stands in for NVML on the lab's played cards. $NVML_SECONDS is how long it takes to start. */
#include "../scenario.h"

#define CARD_BYTES (8192ULL * MIB)
#define RESERVED_BYTES (64 * MIB)

struct process {
	unsigned pid;
	unsigned long long bytes;
};

static int cards[] = {0, 1};

int nvmlInitWithFlags(unsigned flags)
{
	sleep(strtoul(getenv("NVML_SECONDS") ?: "0", NULL, 10));
	return open("/dev/nvidiactl", O_RDWR) < 0;
}

int nvmlShutdown(void)
{
	return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, int **card)
{
	*card = &cards[strcmp(pci, "0000:08:00") == 0];
	return **card == 0 && strcmp(pci, "0000:07:00") != 0;
}

int nvmlDeviceGetUUID(const int *card, char *uuid, unsigned size)
{
	return snprintf(uuid, size, "GPU-%x0010203-0405-0607-0809-0a0b0c0d0e0f", 0xa + *card) < 0;
}

/* As the real one does, it leaves out a process that has ended, though its children keep its memory. */
static unsigned long long add_up(int card, unsigned *count, struct process *processes)
{
	FILE *file = fopen("/proc/driver/nvidia/played", "r");
	unsigned long long used = 0;
	char line[80], *rest;

	for (*count = 0; file && fgets(line, sizeof(line), file);) {
		if (strtol(line, &rest, 10) != card)
			continue;

		unsigned pid = strtoul(rest, &rest, 10), place = 0;
		unsigned long long bytes = strtoull(rest, NULL, 10);

		used += bytes;
		if (kill((pid_t)pid, 0) && errno == ESRCH)
			continue;
		while (place < *count && processes[place].pid != pid)
			place++;
		if (place == *count)
			processes[(*count)++] = (struct process){pid, 0};
		processes[place].bytes += bytes;
	}
	REQUIRE(file && fclose(file) == 0);
	return used;
}

int nvmlDeviceGetMemoryInfo(const int *card, unsigned long long memory[3])
{
	memory[0] = CARD_BYTES + RESERVED_BYTES;
	memory[2] = add_up(*card, &(unsigned){0}, (struct process[64]){0}) + RESERVED_BYTES;
	memory[1] = memory[0] - memory[2];
	return 0;
}

int nvmlDeviceGetComputeRunningProcesses(const int *card, unsigned *count, struct process *processes)
{
	(void)add_up(*card, count, processes);
	return 0;
}
