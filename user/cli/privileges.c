#include "user/cli/privileges.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/capabilities.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/host/proc.h"
#include "user/worker/confine.h"

#define TO_USE_PROBES (CAPABILITY(BPF) | CAPABILITY(PERFMON))

/* They are opened later too: for kprobes on NVIDIA's modules, and to read the log's clock. Above 2 is
 * Debian's and Ubuntu's own level, which ignores CAP_PERFMON. */
static bool perf_events_need_admin(void)
{
	char level[16];

	(void)read_small_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	return strtol(level, NULL, 10) > 2;
}

void privileges_drop(void)
{
	/* The worker's too, as it is started again after a failure. They also serve to write the outputs. */
	uint64_t needed = TO_USE_PROBES | confine_capabilities();

	if ((capabilities_held() & TO_USE_PROBES) != TO_USE_PROBES || perf_events_need_admin())
		needed |= CAPABILITY(SYS_ADMIN);

	int error = capabilities_keep(needed);

	if (error)
		complain("cannot drop privileges: %s; it runs on with them, until capset and prctl are "
			 "allowed",
			 strerror(-error));
}
