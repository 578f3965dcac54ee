#include "user/probes/breakpoints.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"

/* Trying one would cost every start a grace period of RCU. */
bool kernel_has_breakpoints(void)
{
	return access("/sys/bus/event_source/devices/breakpoint", F_OK) == 0;
}

static int open_event(const struct breakpoint *breakpoint, bool only_for_threads)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(event),
		.bp_type = breakpoint->writes ? HW_BREAKPOINT_W : HW_BREAKPOINT_X,
		.bp_addr = breakpoint->address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.disabled = true,
		.exclude_kernel = !breakpoint->writes,
		.exclude_hv = true,
		.inherit = breakpoint->is_inherited,
		.inherit_thread = only_for_threads,
		.remove_on_exec = only_for_threads,
	};

	return (int)syscall(SYS_perf_event_open, &event, breakpoint->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int breakpoint_set(const struct breakpoint *breakpoint, int program)
{
	auto_close int fd = open_event(breakpoint, breakpoint->is_inherited);

	/* Before 5.13. */
	if (fd < 0 && errno == EINVAL)
		fd = open_event(breakpoint, false);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) ||
	    ioctl(fd, breakpoint->writes ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE,
		  breakpoint->writes))
		return -errno;
	return take_descriptor(&fd);
}

void watchpoint_allow(int descriptor, unsigned writes)
{
	(void)ioctl(descriptor, PERF_EVENT_IOC_REFRESH, writes);
}
