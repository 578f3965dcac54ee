/* With --state, tells of the OOM kills that came while no memtrace ran. Only the kernel's log has them. */
#include <sys/stat.h>

#include "user/diagnose/pressure/pressure.h"
#include "user/engine/watchers/watchers.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The victim's own cgroup has often been removed since. */
static bool lies_within(const char *cgroup, const char *traced_folder)
{
	char folder[PATH_MAX];
	struct stat traced, status;

	set_text(folder, CGROUP_ROOT "%s", cgroup);
	for (; stat(traced_folder, &traced) == 0 && starts_with(folder, CGROUP_ROOT);
	     *strrchr(folder, '/') = '\0')
		if (stat(folder, &status) == 0 && status.st_dev == traced.st_dev &&
		    status.st_ino == traced.st_ino)
			return true;
	return false;
}

static void on_report(const struct watch *watch, struct process *process, const void *data)
{
	const struct oom_report *report = ((const struct missed_oom_event *)data)->report;
	const struct probes_config *traced = &watch->settings->probes;
	struct finding finding;

	/* The probes tell of a victim that they know. */
	if (traces_named_processes(watch->settings) ||
	    tracker_find_logged(watch->tracker, report->victim.host_pid, report->latest_ns) ||
	    (traced->cgroup && !lies_within(report->extras.cgroup, traced->cgroup)))
		return;
	diagnose_missed_oom_kill(report, &finding);
	publish(watch->publisher, &watch->tracker->nobody, &finding);
}

const struct watcher missed_kills_watcher = {.on[EVENT_MISSED_OOM] = on_report};
