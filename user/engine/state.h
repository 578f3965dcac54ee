/* What the files of the engine share. */
#pragma once

#include "user/base/units.h"
#include "user/diagnose/holders/sites.h"
#include "user/engine/engine.h"
#include "user/engine/ids.h"
#include "user/host/nvidia_driver.h"
#include "user/host/proc.h"
#include "user/klog/live/kernel_log.h"
#include "user/klog/live/log_cursor.h"
#include "user/klog/parse/gpu_log.h"
#include "user/klog/parse/oom_log.h"
#include "user/model/process.h"
#include "user/model/space/cgroup_watch.h"
#include "user/output/metrics/prometheus.h"

/* A stack's own record follows it at once, but other CPUs' can come between. */
#define WAITING_STACKS 512
#define UNJOINED_XIDS 64
#define EARLIER_OOMS 7
#define MAX_HOOKS 32
#define THRASH_SUSPECTS 32

/* How far a line's stamp can be from the probes' clock: a tick, where the CPUs' clocks are not in step. */
#define LOG_CLOCK_ERROR (10 * MILLISECOND)

struct waiting_stack {
	uint32_t host_tid;
	uint64_t ticket;
	struct stack *stack;
};

/* Log lines whose twins from the kprobe have yet to come. */
struct unjoined_xid {
	char pci[PCI_SIZE];
	unsigned xid;
	uint64_t count;
	uint64_t latest_ns;
};

struct gpu_state {
	struct gpu_log log;
	struct unjoined_xid unjoined[UNJOINED_XIDS];
	struct fold *episodes; /* newest first */
	struct process *users;
	uint64_t driver_instance;
	struct nvidia_layout layout;
	struct card_survey survey;
};

/* A thread that is being watched for a few seconds. */
struct thrash_suspect {
	struct wire_reclaim record; /* all zero in a free slot */
	struct stack *stack;
	uint64_t since_ns;
	struct thread_activity first;
	uint64_t first_refaults;
	unsigned looks;
	unsigned looks_waiting;
	uint64_t next_look_ns;
};

struct engine {
	struct engine_config config;
	const struct output *output;
	struct probes *probes;
	struct kernel_log log;
	struct hook_state log_hook;
	struct log_cursor cursor;
	struct hook_state hooks[MAX_HOOKS];
	size_t hook_count;

	struct binaries binaries;
	struct process *processes;
	struct process
		nobody; /* stands for the machine: its page faults, and GPU errors with no traced owner */
	size_t live_processes;
	size_t exited_processes;
	struct process *exited; /* oldest first */
	bool some_need_listing;
	struct waiting_stack waiting[WAITING_STACKS];
	size_t newest_waiting;
	struct gpu_state gpu;
	struct oom_log oom_log;
	struct oom_report
		earlier_ooms[EARLIER_OOMS]; /* newest first: the log can be a little ahead of the ring */
	struct thrash_suspect suspects[THRASH_SUSPECTS];
	struct cgroup_watch *cgroups;
	struct known_container *containers;
	struct gauges *gauges; /* NULL unless standings have been asked for */
	char subject[512];

	struct finding_ids ids;
	struct trace_end totals;
	struct metrics metrics;
	bool textfile_failing;

	uint64_t latest_record_ns;
	uint32_t worker_host_pid;
	uint64_t lost_at_last_check;
	uint64_t next_upkeep_ns;
	uint64_t next_sweep_ns;
	uint64_t next_trim_ns;
	uint64_t next_textfile_ns;
};

static inline bool traces_named_processes(const struct engine *engine)
{
	return engine->config.probes.scope == SCOPE_PIDS;
}

/* engine.c */
void engine_note_hooks(struct engine *engine);

/* records.c: the way in. */
void engine_on_record(const struct wire_header *record, void *engine);
void engine_drop_waiting_stacks(struct engine *engine);

/* log.c: the other way in. */
int engine_open_log(struct engine *engine);
void engine_save_log_position(struct engine *engine);
void engine_read_log(struct engine *engine, uint64_t until_ns);
/* The latest report on `cgroup`, which is empty for the machine, or NULL. */
const struct oom_report *engine_find_oom_report(struct engine *engine, const char *cgroup);
void engine_on_xid(struct engine *engine, const struct wire_xid *record);

/* processes.c: arrivals, mappings and departures. */
struct process *engine_process(struct engine *engine, uint32_t host_pid);
void engine_on_process(struct engine *engine, const struct wire_process *record);
/* These return the process that a death's record is about: after a loss, `filed_under` can be another. */
struct process *engine_identify(struct engine *engine, struct process *filed_under,
				const struct wire_task *task);
struct process *engine_identify_exit(struct engine *engine, struct process *filed_under,
				     const struct wire_exit *record);
void engine_on_mapping(struct engine *engine, struct process *process, const struct wire_mapping *record);
void engine_on_detail(struct engine *engine, struct process *process, const struct wire_detail *record);
void engine_list_mappings(struct engine *engine, struct process *process);
void engine_retire(struct engine *engine, struct process *process, uint64_t time_ns);
void engine_trim_exited(struct engine *engine);
void engine_remove(struct engine *engine, struct process *process);

/* failures.c: failed calls, and the folding of repeats. */
void engine_on_failure(struct engine *engine, struct process *process, const struct wire_failure *record,
		       struct stack *stack);
void engine_count_storms(struct engine *engine, struct process *process);
void engine_forget_storms(struct engine *engine, struct process *process);

/* folds.c */
void engine_tell_fold(struct engine *engine, struct process *process, struct fold *fold);
void engine_tell_cause_of_death(struct engine *engine, struct process *process, struct fold *fold);
void engine_count_repeats(struct engine *engine, struct fold *fold, uint64_t times, uint64_t time_ns);
/* `death` is the finding that comes next, or NULL. Without `final`, repeats are told ever more rarely. */
void engine_tell_repeats(struct engine *engine, struct process *process, const struct finding *death,
			 bool final);
void engine_tell_repeats_of(struct engine *engine, struct fold *fold, bool in_report, bool final);

/* deaths.c */
void engine_on_exit(struct engine *engine, struct process *process, const struct wire_exit *record);
void engine_on_oom_kill(struct engine *engine, struct process *process, const struct wire_oom_kill *record,
			struct stack *stack);
/* Unless `asked`, only of a process whose end would be told. */
void engine_tell_survivor(struct engine *engine, struct process *process, bool asked);

/* limits.c */
void engine_sweep(struct engine *engine);
void engine_on_levels(struct engine *engine, const struct wire_levels *record);
void engine_on_cgroup(struct engine *engine, const struct wire_cgroup *record);
struct cgroup_watch *engine_find_cgroup(const struct engine *engine, uint64_t id);
void engine_forget_cgroups(struct engine *engine);

/* gauges.c */
void engine_gauge(struct engine *engine, const struct wire_levels *record);
void engine_forget_gauges(struct engine *engine);

/* workloads.c. Unless it is `urgent`, a name that was not found is looked for ever more rarely. */
struct workload engine_workload(struct engine *engine, const char *cgroup, bool urgent);
void engine_forget_workloads(struct engine *engine);

/* thrashing.c */
void engine_on_reclaim(struct engine *engine, struct process *process, const struct wire_reclaim *record,
		       struct stack *stack);
void engine_watch_suspects(struct engine *engine, uint64_t now);

/* gpu.c */
void engine_on_gpu_event(const struct gpu_event *event, void *engine);
void engine_tell_gpu_error(struct engine *engine, struct fold *fold);
/* Tells their repeats, and forgets those that are over. */
void engine_tend_gpu_errors(struct engine *engine, uint64_t now, bool final);
struct fold *engine_gpu_error_behind(struct engine *engine, const struct process *process,
				     const struct wire_exit *exit);

/* gpu_calls.c */
void engine_follow_driver(struct engine *engine);
void engine_on_gpu_call(struct engine *engine, struct process *process, const struct wire_gpu_call *record,
			struct origin *origin);
void engine_on_gpu_mapping(struct engine *engine, struct process *process,
			   const struct wire_gpu_mapping *record, struct origin *origin);
void engine_on_gpu_fault(struct engine *engine, struct process *process, const struct wire_gpu_fault *record);
void engine_enlist_gpu_user(struct engine *engine, struct process *process, uint64_t devices);
void engine_forget_gpu_user(struct engine *engine, struct process *process);

/* publish.c: the way out. */
struct finding finding_about(const struct process *process, const struct wire_header *header);
void engine_publish(struct engine *engine, struct process *process, struct finding *finding);
/* The part of publishing that writes, unless a blocked output has no room for that rank. */
void engine_show(struct engine *engine, struct process *process, struct finding *finding, enum rank rank);
/* Opens its perf map, if it has one by now. That must be done while its root is still there. */
void engine_seek_perf_map(struct process *process);
/* Who holds, now, what the finding or its cause ran out of. */
void engine_add_sites(struct process *process, struct finding *finding);
void engine_find_sites(struct process *process, enum resource resource, uint64_t window_end, uint64_t used,
		       struct sites *sites);

/* textfile.c */
void engine_count_faults(struct engine *engine, struct process *process, struct fault_counts total);
uint64_t engine_lost_records(struct engine *engine);
/* With the log's lines that were missed, and what the output had no room for. */
uint64_t engine_lost(struct engine *engine);
int engine_write_textfile(struct engine *engine);
