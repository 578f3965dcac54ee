#include "user/host/cgroup.h"

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/host/proc.h"

#define STAT_SIZE 16384

bool cgroup_parse_usage(const char *text, struct cgroup_usage *usage)
{
	bool v1 = strstr(text, "\ntotal_rss ");
	uint64_t shmem = keyed_number(text, v1 ? "\ntotal_shmem " : "\nshmem ");
	/* "kernel" came in 5.18. Before it, these are the bulk of it. */
	uint64_t parts = keyed_number(text, "\nkernel_stack ") + keyed_number(text, "\npagetables ") +
			 keyed_number(text, "\npercpu ") + keyed_number(text, "\nslab_reclaimable ") +
			 keyed_number(text, "\nslab_unreclaimable ");

	*usage = (struct cgroup_usage){
		.known = v1 || (strstr(text, "\nanon ") && strstr(text, "\nshmem ")),
		.anon = keyed_number(text, v1 ? "\ntotal_rss " : "\nanon "),
		.file = subtract_capped(keyed_number(text, v1 ? "\ntotal_cache " : "\nfile "), shmem),
		.shmem = shmem,
		.kernel = (keyed_number(text, "\nkernel ") ?: parts) + keyed_number(text, "\nsock "),
		.page_tables = keyed_number(text, "\npagetables "),
		.sockets = keyed_number(text, "\nsock "),
		.huge_pages = keyed_number(text, v1 ? "\ntotal_rss_huge " : "\nanon_thp "),
	};
	return usage->known;
}

static bool read_file(const char *cgroup, const char *name, char *text, size_t size)
{
	static const char *const roots[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/memory"};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		set_text(path, "%s%s/%s", roots[i], cgroup, name);
		if (read_small_file(path, text, size) > 0)
			return true;
	}
	return false;
}

static bool read_stat(const char *cgroup, char text[STAT_SIZE])
{
	text[0] = '\n';
	return read_file(cgroup, "memory.stat", text + 1, STAT_SIZE - 1);
}

/* `otherwise` if there is no such file, or it says "max". */
static uint64_t read_number(const char *cgroup, const char *name, uint64_t otherwise)
{
	char text[32];
	const char *cursor = text;
	uint64_t number;

	return read_file(cgroup, name, text, sizeof(text)) && scan_decimal(&cursor, &number) ? number
											     : otherwise;
}

/* The machine's free swap, as far as the cgroup and each of its ancestors may use it. */
static uint64_t read_swap_room(const char *cgroup, const char *stat)
{
	uint64_t room = proc_free_swap(), with_swap = keyed_number(stat, "\nhierarchical_memsw_limit ");
	auto_free char *path = room ? must_strdup(cgroup) : NULL;

	if (room && !read_number(cgroup, "memory.swappiness", proc_swappiness()))
		return 0;
	if (with_swap)
		return smaller(room,
			       subtract_capped(with_swap, keyed_number(stat, "\nhierarchical_memory_limit ") +
								  keyed_number(stat, "\ntotal_swap ")));
	for (char *slash; room && (slash = strrchr(path, '/')); *slash = '\0')
		room = smaller(room, subtract_capped(read_number(path, "memory.swap.max", UINT64_MAX),
						     read_number(path, "memory.swap.current", 0)));
	return room;
}

/* By the lists and not by "anon": they have shmem too, and leave out what was given back with MADV_FREE. */
static uint64_t parse_swappable(const char *text)
{
	return (keyed_number(text, "\ntotal_active_anon ") + keyed_number(text, "\ntotal_inactive_anon "))
		       ?: keyed_number(text, "\nactive_anon ") + keyed_number(text, "\ninactive_anon ");
}

/* What swap is no help to: locked pages, and those of the kernel's that it cannot drop. */
static uint64_t parse_pinned(const char *text, const struct cgroup_usage *usage)
{
	return (keyed_number(text, "\ntotal_unevictable ") ?: keyed_number(text, "\nunevictable ")) +
	       subtract_capped(usage->kernel, keyed_number(text, "\nslab_reclaimable "));
}

bool cgroup_read_pressure(const char *cgroup, struct cgroup_pressure *pressure)
{
	char text[STAT_SIZE];
	bool found = read_stat(cgroup, text) && cgroup_parse_usage(text, &pressure->usage);

	if (!found)
		pressure->usage = (struct cgroup_usage){0};

	uint64_t swappable = parse_swappable(text);

	pressure->unreclaimable = swappable + parse_pinned(text, &pressure->usage);
	pressure->swap_room = smaller(read_swap_room(cgroup, text), found ? swappable : UINT64_MAX);
	return found;
}

bool cgroup_read_usage(const char *cgroup, struct cgroup_usage *usage)
{
	char text[STAT_SIZE];

	return read_stat(cgroup, text) && cgroup_parse_usage(text, usage);
}

uint64_t cgroup_read_charged(const char *cgroup)
{
	return read_number(cgroup, "memory.current", 0);
}

uint64_t cgroup_read_refaults(const char *cgroup)
{
	char text[STAT_SIZE];

	if (!cgroup || !read_stat(cgroup, text) || !strstr(text, "workingset_refault"))
		(void)read_small_file("/proc/vmstat", text, sizeof(text));
	if (strstr(text, "\ntotal_workingset_refault"))
		return keyed_number(text, "\ntotal_workingset_refault_anon ") +
		       keyed_number(text, "\ntotal_workingset_refault_file ");
	return keyed_number(text, "\nworkingset_refault_anon ") +
	       keyed_number(text, "\nworkingset_refault_file ");
}
