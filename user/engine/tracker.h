/* Keeps the table of processes in step with the kernel, through forks, execs, exits and lost records. */
#pragma once

#include "user/engine/mappings.h"
#include "user/engine/settings.h"
#include "user/model/space/cgroup_watch.h"

typedef void program_end_handler(struct process *process, void *context);

struct tracker {
	const struct trace_settings *settings;
	program_end_handler *program_ends;
	void *context;
	struct code_files files;
	struct process *processes;
	struct process
		nobody; /* stands for the machine: its page faults, and GPU errors with no traced owner */
	struct process *exited; /* oldest first */
	struct process *gpu_users;
	struct process *runtime_users;
	struct cgroup_watch *cgroups; /* those that have a limit */
	struct cgroup_watch machine; /* its RAM and swap, watched like a cgroup's limit */
	uint64_t seen_processes;
	uint64_t tendings;
	size_t live_processes;
	size_t exited_processes;
	bool some_need_listing;
};

void tracker_init(struct tracker *tracker, const struct trace_settings *settings,
		  program_end_handler *program_ends, void *context);
void tracker_release(struct tracker *tracker);

/* Before the watchers hear of one traced process's event: returns that process. */
struct process *tracker_receive(struct tracker *tracker, const struct event *event);

/* After they have heard of its exit. */
void tracker_bury(struct tracker *tracker, struct process *process, const struct exit_event *exit);

/* /proc shows the present, so this is only for when the model has caught up with the present. */
void tracker_list_again(struct tracker *tracker);

/* Once a second. `after_loss` says that records have been lost since the last time that it was `caught_up`.
 */
void tracker_tend(struct tracker *tracker, bool caught_up, bool after_loss, uint64_t now);

void tracker_enlist_gpu_user(struct tracker *tracker, struct process *process, uint64_t devices);

/*
 * What is looked at many a time each second must not cost a walk through every process of the machine. So
 * those that have had a runtime have a list of their own. One that has since exited or called exec stays in
 * it.
 */
void tracker_enlist_runtime_user(struct tracker *tracker, struct process *process);
#define for_each_runtime_user(process, tracker)                                                              \
	DL_FOREACH2((tracker)->runtime_users, process, later_runtime_user)

/* The process that a line of the kernel log names, or NULL. A pid that has been reused since is somebody
 * else's. */
struct process *tracker_find_logged(const struct tracker *tracker, uint32_t host_pid, uint64_t time_ns);
