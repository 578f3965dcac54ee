#include "user/source/oom_log.h"

#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/source/cgroup.h"

#define STATISTICS "Memory cgroup stats for "
#define CONSTRAINT "oom-kill:constraint=CONSTRAINT_"

void oom_log_read(struct oom_log *log, const char *message, uint64_t time_ns)
{
	struct oom_report *report = &log->report;

	if (strstr(message, " invoked oom-killer: ")) {
		memmove(log->earlier + 1, log->earlier, sizeof(log->earlier) - sizeof(*log->earlier));
		log->earlier[0] = *report;
		*report = (struct oom_report){.time_ns = time_ns};
		log->in_statistics = false;
		log->statistics[0] = '\0';
	} else if (starts_with(message, STATISTICS) && ends_with(message, ":")) {
		set_text(report->cgroup, "%.*s", (int)(strlen(message) - strlen(STATISTICS ":")),
			 message + strlen(STATISTICS));
		log->in_statistics = true;
	} else if (starts_with(message, CONSTRAINT)) {
		const char *name = message + strlen(CONSTRAINT);

		report->time_ns = time_ns;
		report->constraint = starts_with(name, "MEMCG")		  ? OOM_CGROUP
				     : starts_with(name, "CPUSET")	  ? OOM_CPUSET
				     : starts_with(name, "MEMORY_POLICY") ? OOM_MEMPOLICY
									  : OOM_GLOBAL;
		log->in_statistics = false;
		(void)cgroup_parse_usage(log->statistics, &report->usage);
	} else if (starts_with(message, "Tasks state")) {
		/* What follows has process names in it. */
		log->in_statistics = false;
	} else if (log->in_statistics) {
		add_text(log->statistics, "\n%s", message);
	}
}

const struct oom_report *oom_log_find(const struct oom_log *log, const char *cgroup)
{
	if (strcmp(log->report.cgroup, cgroup) == 0)
		return &log->report;
	for (size_t i = 0; i < ARRAY_SIZE(log->earlier); i++)
		if (strcmp(log->earlier[i].cgroup, cgroup) == 0)
			return &log->earlier[i];
	return NULL;
}
