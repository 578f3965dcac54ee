#include "user/engine/fillers.h"

#include "user/host/proc.h"

static bool is_in_cgroup(const struct process *process, const char *cgroup)
{
	const char *own = process->cgroup ?: "";

	return !cgroup || (starts_with(own, cgroup) && strchr("/", own[strlen(cgroup)]));
}

struct fillers read_fillers(const struct tracker *tracker, const char *cgroup, uint64_t since_ns,
			    const struct process *except)
{
	struct fillers fillers = {0};

	for (const struct process *process = tracker->processes; process; process = process->hh.next) {
		struct filler filler = {process->identity.pid, .host_pid = process->host_pid};
		uint64_t own;

		if (process == except || process->exited_ns || !process->proc_id ||
		    !is_in_cgroup(process, cgroup))
			continue;
		filler.bytes = proc_footprint(process->proc_id, &own);
		if (!filler.bytes)
			continue;

		/* A child that runs its parent's program was born with its memory. */
		const struct process *parent = process_find(tracker->processes, process->parent_host_pid);
		bool began_empty =
			process->start_ns >= since_ns && !(parent && parent->image_id == process->image_id);

		if (since_ns)
			filler.gained = began_empty ? own
						    : subtract_capped(own, growth_own_from(&process->growth,
											   since_ns, own));
		set_text(filler.comm, "%s", process->identity.comm);
		fillers_add(&fillers, &filler);
	}
	fillers_sort(&fillers);
	for (size_t i = 0; i < smaller(fillers.count, FILLERS); i++)
		fillers.each[i].score_adj = proc_oom_score_adj(
			process_find(tracker->processes, fillers.each[i].host_pid)->proc_id);
	return fillers;
}
