#include "user/probes/ftrace_hazard.h"

#include <string.h>
#include <sys/stat.h>

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xeffffffc

static bool task_has(const struct btf *kernel, const char *member)
{
	int id = btf__find_by_name_kind(kernel, "task_struct", BTF_KIND_STRUCT);
	const struct btf_type *task = id > 0 ? btf__type_by_id(kernel, id) : NULL;

	for (unsigned i = 0; task && i < btf_vlen(task); i++)
		if (strcmp(btf__name_by_offset(kernel, btf_members(task)[i].name_off), member) == 0)
			return true;
	return false;
}

/* The list alone proves nothing, as stable kernels got it before the fix. The old workaround went after. */
static bool grace_period_awaits_exits(const struct btf *kernel)
{
	return task_has(kernel, "rcu_tasks_nvcsw") &&
	       (!task_has(kernel, "rcu_tasks_exit_list") ||
		btf__find_by_name_kind(kernel, "exit_tasks_rcu_stop", BTF_KIND_FUNC) > 0);
}

bool ftrace_is_hazardous(const struct btf *kernel)
{
	struct stat status;

	if (stat("/proc/self/ns/pid_for_children", &status) == 0 && status.st_ino == INITIAL_PID_NAMESPACE)
		return false;
	return grace_period_awaits_exits(kernel);
}
