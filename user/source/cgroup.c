#include "user/source/cgroup.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/source/proc.h"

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
	};
	return usage->known;
}

static bool read_stat(const char *cgroup, char text[STAT_SIZE])
{
	static const char *const roots[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/memory"};
	char path[PATH_MAX];

	text[0] = '\n';
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		set_text(path, "%s%s/memory.stat", roots[i], cgroup);
		if (read_small_file(path, text + 1, STAT_SIZE - 1) > 0)
			return true;
	}
	return false;
}

bool cgroup_read_usage(const char *cgroup, struct cgroup_usage *usage)
{
	char text[STAT_SIZE];

	return read_stat(cgroup, text) && cgroup_parse_usage(text, usage);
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
