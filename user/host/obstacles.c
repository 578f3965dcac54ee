#include "user/host/obstacles.h"

#include "user/base/file.h"
#include "user/host/program_size.h"

static uint64_t read_setting(const char *path, uint64_t otherwise)
{
	char text[32];

	return read_small_file(path, text, sizeof(text)) > 0 ? strtoull(text, NULL, 10) : otherwise;
}

void obstacles_complete(struct failure_event *failure, const struct process *process)
{
	const struct call_request *request = &failure->request;
	struct task_quotas *tasks = &failure->obstacles.tasks;

	if (request->call == CALL_FORK && request->error == EAGAIN) {
		tasks->machine.limit = read_setting("/proc/sys/kernel/threads-max", UNLIMITED);
		if (tasks->pids.limit == UNLIMITED)
			tasks->pids = (struct quota){tasks->machine.used,
						     read_setting("/proc/sys/kernel/pid_max", UNLIMITED)};
	}
	if (request->error == EACCES && failure->obstacles.filtering == FILTER_POSSIBLE)
		failure->obstacles.selinux_enforces = read_setting("/sys/fs/selinux/enforce", 0);
	if (exec_was_fatal(request) && failure->obstacles.file.inode && failure->path)
		failure->program = program_size_of(failure->path, &failure->obstacles.file, process);
}
