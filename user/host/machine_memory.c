#include "user/host/machine_memory.h"

#include "user/base/file.h"
#include "user/base/scan.h"

/* ZFS gives its cache back, but the kernel does not count that as available. */
static uint64_t read_zfs_cache(void)
{
	char text[16384];
	uint64_t size = 0, least = 0;

	if (read_small_file("/proc/spl/kstat/zfs/arcstats", text, sizeof(text)) <= 0)
		return 0;
	(void)sscanf(strstr(text, "\nsize ") ?: "", " size %*u %lu", &size);
	(void)sscanf(strstr(text, "\nc_min ") ?: "", " c_min %*u %lu", &least);
	return subtract_capped(size, least);
}

/* The figures are the whole machine's, in any network namespace. */
static uint64_t read_socket_memory(void)
{
	char text[1024];

	(void)read_small_file("/proc/net/sockstat", text, sizeof(text));
	return (keyed_number(strstr(text, "TCP:") ?: "", " mem ") +
		keyed_number(strstr(text, "UDP:") ?: "", " mem ")) *
	       PAGE_BYTES;
}

uint64_t machine_read_pressure(struct cgroup_pressure *pressure)
{
	char text[8192] = "\n";

	(void)read_small_file("/proc/meminfo", text + 1, sizeof(text) - 1);

#define FIELD(name) (keyed_number(text, "\n" name ":") * KIB)
	uint64_t total = subtract_capped(FIELD("MemTotal") + FIELD("SwapTotal"), FIELD("Hugetlb"));
	uint64_t used = subtract_capped(total, FIELD("MemAvailable") + FIELD("SwapFree"));
	/* These matter only on a machine that is filling. */
	uint64_t sockets = used > total / 2 ? read_socket_memory() : 0,
		 cache = used > total / 2 ? read_zfs_cache() : 0;

	*pressure = (struct cgroup_pressure){.unreclaimable = subtract_capped(used, cache)};
	pressure->usage = (struct cgroup_usage){
		.known = strstr(text, "\nMemAvailable:"),
		.anon = FIELD("AnonPages") + subtract_capped(FIELD("SwapTotal"), FIELD("SwapFree")),
		.file = subtract_capped(FIELD("Cached") + FIELD("Buffers"), FIELD("Shmem")),
		.shmem = FIELD("Shmem"),
		.kernel = FIELD("SUnreclaim") + FIELD("KernelStack") + FIELD("PageTables") + FIELD("Percpu") +
			  sockets,
		.page_tables = FIELD("PageTables"),
		.sockets = sockets,
		.huge_pages = FIELD("AnonHugePages"),
	};
#undef FIELD
	return pressure->usage.known ? total : 0;
}
