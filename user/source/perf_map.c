#include "user/source/perf_map.h"

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/source/proc.h"
#include "user/source/rooted.h"

/* File times are coarse. */
#define CLOCK_SLACK SECOND

int perf_map_open(const struct process *process)
{
	struct stat status;
	char path[40];

	set_text(path, "/tmp/perf-%u.map", process->identity.ns_pid);

	auto_close int fd = process->proc_id ? open_in_root(process->proc_id, path, false, &status) : -1;

	if (fd < 0 && proc_is_own_mount_namespace(process->mount_namespace))
		fd = open_in_root(0, path, false, &status);
	if (fd < 0)
		return -1;
	/* Another user's file would be theirs to show, and an older one is an earlier process's. */
	if (status.st_uid != process->uid ||
	    status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec + CLOCK_SLACK <
		    wall_ns(process->start_ns))
		return -1;
	return take_descriptor(&fd);
}
