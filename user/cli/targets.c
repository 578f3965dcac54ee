#include "user/cli/targets.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "user/host/proc.h"

int resolve_pids(uint32_t *pids, size_t *count)
{
	size_t kept = 0;

	for (size_t i = 0; i < *count; i++) {
		uint32_t pid = proc_thread_group(pids[i]);
		size_t seen = 0;

		/* A way to ask that needs no permission and sends no signal. */
		if (sched_getscheduler((pid_t)pid) < 0 && errno == ESRCH)
			return refuse(
				ESRCH,
				"no process has pid %u; look it up with ps or pgrep, where memtrace runs",
				pid);
		while (seen < kept && pids[seen] != pid)
			seen++;
		if (seen == kept)
			pids[kept++] = pid;
	}
	*count = kept;
	return 0;
}

static bool is_on(const char *path, long filesystem)
{
	struct statfs status;
	struct stat kind;

	return statfs(path, &status) == 0 && status.f_type == filesystem && stat(path, &kind) == 0 &&
	       S_ISDIR(kind.st_mode);
}

int resolve_cgroup(const char *given, char folder[PATH_MAX])
{
	static const char *const roots[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};

	if (is_on(given, CGROUP_SUPER_MAGIC))
		return refuse(
			EINVAL,
			"%s is a cgroup v1 folder, and --cgroup needs v2; use -p with its first process",
			given);
	for (size_t i = 0; i < ARRAY_SIZE(roots) && given[0]; i++) {
		text_format(folder, PATH_MAX, "%s%s", roots[i], given + (i && given[0] == '/'));
		if (is_on(folder, CGROUP2_SUPER_MAGIC))
			return 0;
	}
	return refuse(ENOENT,
		      "there is no cgroup v2 at '%s'; give a folder under /sys/fs/cgroup, or the 0:: path of "
		      "/proc/PID/cgroup",
		      given);
}
