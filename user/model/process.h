/* A traced process: who it is, and what has gone wrong in it so far. */
#pragma once

#include "user/model/finding/fold.h"
#include "user/model/gpu/ranges.h"
#include "user/model/heap/growth.h"
#include "user/model/heap/heap.h"
#include "user/model/runtime/build.h"
#include "user/model/runtime/last_words.h"
#include "user/model/space/fault.h"

#define FAULTS_CAP 16
#define STORMS_CAP 256
#define KNOWN_ANCESTORS 6

/* Failures that the probe counts under one signature. */
struct storm {
	uint64_t signature;
	uint64_t count;
	uint64_t last_ns;
	uint32_t host_tid;
	struct fold *fold;
};

/* Unlike the rest of what a process has done, this outlasts its exit: an Xid can be logged later. */
struct gpu_use {
	struct gpu_ranges ranges;
	uint64_t devices; /* GPU_DEVICE_* */
	uint64_t fatal_fault_ns; /* the first of UVM's latest burst */
	struct fold *shortage; /* among its folds, once the driver has had no memory for it */
	uint64_t shortage_ns;
	uint64_t shortage_bytes;
	struct gpu_context {
		char uuid[UUID_SIZE];
		uint32_t host_tid;
		uint64_t time_ns;
	} * context; /* the latest that it began to make; may be NULL */
	bool holders_are_stale; /* the shortage's are of an earlier refusal */
	bool recovered; /* a call of a like size has succeeded since, or the kernel tries again */
	struct fold *error_behind; /* as it exits: the GPU error that most likely ended it */
	struct process *prev, *next; /* among those that have the driver open */
};

struct process {
	uint32_t host_pid;
	uint32_t parent_host_pid; /* its first: a later one has only adopted it */
	uint32_t forebears[KNOWN_ANCESTORS]; /* those above that parent, as they were at its fork */
	int child_signal; /* what ended its latest child to die by one */
	uint64_t child_death_ns;
	uint32_t proc_id;
	uint64_t start_ns;
	uint32_t image_id; /* 0 if unknown */
	uint32_t uid;
	uint32_t mount_namespace;
	int perf_map; /* a descriptor, or -1; symbols/ opens it, and the tracker closes it */
	uint64_t thrashing_told_ns;
	struct identity identity;
	char *exe;
	char *cgroup;
	struct space *space;
	bool is_target; /* named on the command line */
	bool predates_trace; /* its program was running when the trace began */
	bool found_running; /* what is listed of it is from before the trace */
	bool needs_listing;
	bool missing; /* the probes have let it go, but its exit has not arrived */
	bool death_told;
	uint16_t lost;
	uint64_t exited_ns; /* an exited process stays a moment, for news that comes late */
	struct process *earlier_exit, *later_exit;
	bool faults_have_base; /* `faults_counted` has been set to those from before the trace */
	struct fault_counts faults_counted;
	struct fault *faults; /* oldest first */
	size_t fault_count;
	char *faulted_file; /* untrusted; waits for the signal that it belongs to */
	struct kill_event kill; /* the signal from another process that is most likely to end it */
	struct fold *doom; /* among its folds, once an OOM daemon has asked it to end */
	struct storm *storms;
	size_t storm_count;
	struct fold *folds;
	enum cause warned_of; /* the limit of its latest warning */
	uint64_t warned_ns;
	uint64_t warned_cgroup;
	uint64_t crossed_ns[LIMIT_COUNT]; /* when it last came near each of its own limits */
	struct gpu_use gpu;
	struct growth_record growth;
	struct heap *heap; /* NULL until it has grown */
	struct runtime_use *runtime; /* or NULL */
	struct process *earlier_runtime_user, *later_runtime_user;
	struct routines routines;
	struct last_words *last_words; /* or NULL */
	UT_hash_handle hh;
};

struct process *process_find(struct process *table, uint32_t host_pid);
struct process *process_add(struct process **table, uint32_t host_pid, bool tracked);
void process_remove(struct process **table, struct process *process);

void process_describe(struct process *process, const struct arrival_event *arrival);
void process_set_exe(struct process *process, const char *untrusted);

/* Takes over the reference to `space`, and forgets the old program's faults and failures. */
void process_set_space(struct process *process, struct space *space);

void process_add_fault(struct process *process, const struct signal_event *signal, struct stack *stack);
/* Adds a fault that was first read against another address space. Of its stack, one frame is left. */
void process_reread_fault(struct process *process, const struct fault *misread);
void process_inherit_ancestry(struct process *child, const struct process *parent);
/* Even if those between them have gone. */
bool process_descends_from(const struct process *process, uint32_t host_pid);
void process_note_kill(struct process *process, const struct kill_event *kill);
/* For the watcher of the runtimes' limits, which hears of the same event next. `message` is untrusted. */
void process_note_throw(struct process *process, enum runtime_pool pool, const struct event *event,
			const char *message);
void process_resume(struct process *process, const struct event *resume);

/* Whether its space has every range, as far as is known. */
bool process_model_is_whole(const struct process *process);

struct storm *process_find_storm(const struct process *process, uint64_t signature);

/* What it runs on, even if that was never inspected. Go is not told apart from native code. */
enum runtime process_runtime(const struct process *process);

/* The latest error that its runtime has thrown for that cause, or with CAUSE_UNKNOWN for any. */
struct fold *process_runtime_limit(const struct process *process, enum cause cause);

/* Its shortage of GPU memory, if that is recent and it has not recovered. */
struct fold *process_gpu_shortage(const struct process *process, uint64_t time_ns);
